"""Marks text that was written for programs, so that it is read without regard to the page's locale."""

# The Arabic decimal separator never groups, so it also serves for any point that is beyond doubt.
POINT = "٫"


class MachineText(str):
    """A string from JSON-LD, microdata, a workbook or an attribute such as `datetime`.

    Whatever the locale, its dot is a decimal point, its dates lead with the year, and a long number given as
    a date is a Unix time. Only the field's own `decimal` or `date_order` says otherwise.
    """

    __slots__ = ()
