"""One module for each command. Each imports its job only when it runs, so that --help is quick."""
