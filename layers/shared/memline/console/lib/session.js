// Where the key is kept: in this tab, or on this device if its owner asks for that. Never in an address or a cookie.

const NAME = "memline.key";
const LOOPBACK = ["127.0.0.1", "localhost", "[::1]"];

export const storedKey = () => sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);

export function dropKey() {
  sessionStorage.removeItem(NAME);
  localStorage.removeItem(NAME);
}

export function keepKey(key, onDevice) {
  dropKey();
  (onDevice ? localStorage : sessionStorage).setItem(NAME, key);
}

/** Take the key out of the demo's link. Elsewhere it is ignored, or a link could sign someone in as a stranger. */
export function takeKeyFromLink() {
  const key = location.hash.match(/^#key=(\w*)/)?.[1];
  if (key === undefined) return false;
  history.replaceState(null, "", "#/");
  if (key && LOOPBACK.includes(location.hostname)) sessionStorage.setItem(NAME, key);
  return true;
}
