// Addresses live after the #, so they can be bookmarked and a query's text reaches no server's log.

const search = (parameters) => {
  const text = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return text && `?${text}`;
};

export const address = (names, parameters = {}) => `#/${names.map(encodeURIComponent).join("/")}${search(parameters)}`;

function decoded(name) {
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

export function currentAddress() {
  const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  return {
    names: path.split("/").filter(Boolean).map(decoded),
    parameters: Object.fromEntries(new URLSearchParams(query)),
  };
}

/** Change some parameters without drawing the page again. With `step`, Back returns to the old ones. */
export function remember(changes, { step = false } = {}) {
  const { names, parameters } = currentAddress();
  const next = address(names, { ...parameters, ...changes });
  history[step && next !== location.hash ? "pushState" : "replaceState"](null, "", next);
}
