// What runs inside a page, in a world of its own that the page's scripts cannot reach.

function* trees(root = document.body) {
  if (!root) return;
  const elements = root.querySelectorAll("*");
  yield [root, elements];
  for (const element of elements) if (element.shadowRoot) yield* trees(element.shadowRoot);
}

function size() {
  let total = 0;
  for (const [root, elements] of trees()) total += root.textContent.length + elements.length;
  return total;
}

// Whether something matches within a second.
async function soonShows(selector) {
  for (let tries = 0; tries < 20; tries++) {
    try { if (document.querySelector(selector)) return true; } catch { break; }
    await new Promise(done => setTimeout(done, 50));
  }
  return false;
}

// A screen at a time, so that a trigger above a tall footer comes into view. Some lists scroll in a pane.
async function scrollDown() {
  const isPane = each => each.scrollHeight > each.clientHeight + 1 && each.clientHeight > innerHeight / 4
    && each.clientWidth > innerWidth / 3 && /auto|scroll/.test(getComputedStyle(each).overflowY);
  const panes = [...trees()].flatMap(([root, elements]) => [root.host ?? root, ...elements].filter(isPane));
  for (const pane of new Set([document.scrollingElement, ...panes])) {
    const screen = Math.min(pane.clientHeight, innerHeight), end = pane.scrollHeight;
    for (let top = Math.max(0, pane.scrollTop - 3 * screen); top < end; top += screen) {
      pane.scrollTo({ top, behavior: "instant" });
      await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    }
  }
  dispatchEvent(new Event("scroll"));
}

// The page as HTML, in the form that document/rendered.py reads. Past `limit` characters it gives null.
function markup(voidNames, limit) {
  const isVoid = new RegExp(`^(?:${voidNames})$`), parts = [];
  const entities = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;" };
  const escaped = (text, marks = /[&<>\r]/g) => text.replace(marks, mark => entities[mark]);

  // What a control holds now, where its attributes say what it held at first.
  function attributes(element, tag, isHidden) {
    const all = new Map(element.getAttributeNames().map(name => [name, element.getAttribute(name) ?? ""]));
    const flag = (name, isSet) => isSet ? all.has(name) || all.set(name, "") : all.delete(name);
    if (tag === "option" && (element.closest("select") || all.has("selected"))) flag("selected", element.selected);
    if (element instanceof HTMLInputElement) {
      if (/^(checkbox|radio)$/.test(element.type)) flag("checked", element.checked);
      else if (!/^(password|file)$/.test(element.type) && element.value !== element.defaultValue)
        all.set("value", element.value);
    }
    if (isHidden) flag("hidden", true);
    let written = "";
    for (const [name, value] of all) if (!/[<>]/.test(name)) written += ` ${name}="${escaped(value, /[&<>"\r]/g)}"`;
    return written;
  }

  // A shadow root stands in for its host's children, and a slot for the nodes that fill it.
  function children(node, tag) {
    const filling = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    const holder = node instanceof HTMLTemplateElement ? node.content : node.shadowRoot ?? node;
    let inRows = false;  // a table's bare rows get the tbody that they have in any page from a server
    for (const child of filling.length ? filling : holder.childNodes) {
      if (tag === "table" && child.nodeType === Node.ELEMENT_NODE && inRows !== (child.localName === "tr"))
        parts.push((inRows = !inRows) ? "<tbody>" : "</tbody>");
      write(child);
    }
    if (inRows) parts.push("</tbody>");
    if (node.shadowRoot) for (const child of node.children) if (!child.assignedSlot) write(child, true);
  }

  function write(node, isHidden = false) {
    if (node instanceof Text) return parts.push(escaped(node.data));
    if (node instanceof Comment)
      return parts.push(`<!--${node.data.replace(/^(?=-?>|\/?view\b)|(?<=--!?)(?=>)|(?<=<!--)/g, " ")}-->`);
    if (!(node instanceof Element)) return;
    const tag = String(node.localName).toLowerCase().replace(/[<>]/g, "");
    const inShadow = (tag === "slot" || tag === "style") && node.getRootNode() instanceof ShadowRoot;
    if (inShadow) return tag === "slot" && children(node, tag);
    parts.push(`<${tag}${attributes(node, tag, isHidden)}>`);
    if (isVoid.test(tag)) return children(node, tag);
    if (tag === "script" || tag === "style")  // both escapes read the same in JSON and JavaScript
      parts.push(node.textContent.replace(/<\/(script|style)/gi, "<\\/$1").replace(/<(?=!--[^]*<script|!--\/?view)/gi, "\\u003c"));
    else if (node instanceof HTMLTextAreaElement) parts.push(escaped(node.value));
    else children(node, tag);
    parts.push(`</${tag}>`);
  }

  write(document.documentElement);
  const html = parts.join("");
  return html.length > limit ? null : html.toWellFormed();
}
