// JSON that keeps numbers as they were written. JavaScript alone would turn 1.0 into 1 and round a 64-bit id.

class Written extends Number {
  constructor(source) {
    super(source);
    this.source = source;
  }

  toJSON() {
    return JSON.rawJSON(this.source);
  }
}

export const parse = (text) =>
  JSON.parse(text, (_, value, context) =>
    typeof value === "number" && context && String(value) !== context.source ? new Written(context.source) : value,
  );

export const pretty = (value) => JSON.stringify(value, null, 2);

export const isObject = (value) => Boolean(value) && Object.getPrototypeOf(value) === Object.prototype;

/** Read what someone typed as a JSON object. Nothing at all is undefined. */
export function typedObject(text, what) {
  if (!text.trim()) return undefined;
  let value;
  try {
    value = parse(text);
  } catch (error) {
    throw new Error(`${what} is not valid JSON: ${error.message}`);
  }
  if (!isObject(value)) throw new Error(`${what} must be a JSON object, such as {"key": "value"}.`);
  return value;
}

/** Return the object that a text holds, or else the value as it is. */
export function unpacked(value) {
  try {
    return typeof value === "string" && isObject(parse(value)) ? parse(value) : value;
  } catch {
    return value;
  }
}
