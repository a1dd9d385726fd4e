// The only way that the console makes elements. Whatever is not a node becomes text, never markup.

const PROPERTIES = new Set(["value", "checked"]);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Make an element, as in h("a.button", {href}, "Open"). Attributes are optional, and `onclick` adds a listener. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.append(...present(children));
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (PROPERTIES.has(name)) element[name] = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

let lastId = 0;
export const newId = () => `id${++lastId}`;
