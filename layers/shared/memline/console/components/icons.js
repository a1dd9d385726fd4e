// Line icons on a grid of 20.

const PATHS = {
  spaces: "M3 3h5.5v5.5H3zM11.5 3H17v5.5h-5.5zM3 11.5h5.5V17H3zM11.5 11.5H17V17h-5.5z",
  memories: "M4 5h.01M4 10h.01M4 15h.01M8 5h9M8 10h9M8 15h6",
  profile: "M13 6.5a3 3 0 1 1-6 0 3 3 0 0 1 6 0zM4 17c0-3 2.7-4.5 6-4.5s6 1.5 6 4.5",
  search: "M14 9A5 5 0 1 1 4 9a5 5 0 0 1 10 0zM13 13l4 4",
  threads: "M3 4h14v10H9l-4 3v-3H3zM7 8h6M7 11h3",
  documents: "M5 2h7l4 4v12H5zM12 2v4h4M8 11h5M8 14h5",
  agents: "M4 7h12v9H4zM10 7V3M8 11v1M12 11v1M2 11v2M18 11v2",
  blocks: "M10 3l7 4-7 4-7-4zM3 11l7 4 7-4",
  failed: "M10 3l8 14H2zM10 8v4M10 14.5v.01",
  erase: "M3 6h14M8 6V3h4v3M5 6l1 11h8l1-11M9 9v5M11 9v5",
  plus: "M10 4v12M4 10h12",
  close: "M5 5l10 10M15 5L5 15",
  check: "M4 10l4 4 8-8",
  upload: "M10 13V3M6 7l4-4 4 4M3 13v4h14v-4",
  tool: "M7 6l-4 4 4 4M13 6l4 4-4 4",
  pencil: "M3 17l1-4L14 3l3 3L7 16zM12 5l3 3",
  theme: "M17 10a7 7 0 1 1-14 0 7 7 0 0 1 14 0zM10 3v14M10 7l4-2M10 11l6-3M10 15l7-4",
  leave: "M8 3H4v14h4M8 10h9M14 7l3 3-3 3",
  switch: "M7 8l3-3 3 3M7 12l3 3 3-3",
};

function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export function icon(name) {
  const element = svg("svg", { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" });
  element.append(svg("path", { d: PATHS[name] }));
  return element;
}
