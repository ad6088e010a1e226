// Views are trees of plain objects, and render brings the page into line with them. Elements are kept,
// and with them focus and selection. A string only ever becomes a text node or an attribute's value.

const svgTags = new Set(["svg", "path", "rect", "line", "title"]);

// h("a.chip.small", {href}, "text") describes an element. Children that are null or false are left out.
export function h(selector, props, ...children) {
  if (props?.constructor !== Object || props.tag) [props, children] = [{}, [props, ...children]];
  const [tag, ...classes] = selector.split(".");
  const all = [...classes, props.class].filter(Boolean).join(" ");
  return {
    tag,
    props: { ...props, class: all || null },
    children: children.flat(Infinity).filter((child) => child !== null && child !== undefined && child !== false && child !== ""),
  };
}

export function render(parent, children) {
  const keyed = new Map([...parent.childNodes].filter((node) => node.drawn?.key).map((node) => [node.drawn.key, node]));
  const wanted = new Set(children.map((child) => child.props?.key));
  for (const [key, node] of keyed) if (!wanted.has(key)) node.remove();

  children.forEach((child, at) => {
    const present = parent.childNodes[at];
    let node = child.props?.key ? keyed.get(child.props.key) : present?.drawn?.key ? null : present;
    if (node?.localName !== child.tag || !node) node = create(child);
    if (node !== present) parent.insertBefore(node, present ?? null);
    update(node, child);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function create({ tag }) {
  if (!tag) return document.createTextNode("");
  return svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

function update(node, view) {
  if (!view.tag) {
    if (node.data !== String(view)) node.data = view;
    return;
  }
  const drawn = node.drawn ?? {};
  render(node, view.children);
  for (const name of Object.keys({ ...drawn, ...view.props })) {
    const value = view.props[name];
    if (value === drawn[name] || name === "key") continue;
    if (name.startsWith("on") || name === "value") node[name] = value ?? null;
    else if (name === "style") node.style.cssText = value ?? "";
    else if (value === null || value === undefined || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : value);
  }
  node.drawn = view.props;
}
