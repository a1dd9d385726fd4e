"""Lists the fields of JSON schemas by the way to each, so that renaming a model changes nothing."""

_UPPER_LIMITS = ("maximum", "maxLength", "maxItems")


def fields_of(path, schema, document, *, sent, within=()):
    """`sent` says whether a caller sends it. What is sent may only widen, and what is answered must keep coming."""
    variants = list(_variants(schema, document, within))
    objects = [(variant, seen) for variant, seen in variants if "properties" in variant]
    for number, (variant, seen) in enumerate(objects):
        parent = path if len(objects) == 1 else (*path, _label(variant, number))
        if parent != path:
            yield parent, {}
        for name, field in variant["properties"].items():
            required = name in variant.get("required", ())
            facts = accepted(field, document, required) if sent else answered(field, document, required)
            yield (*parent, name), facts
            yield from fields_of((*parent, name), field, document, sent=sent, within=seen)
    for variant, seen in variants:
        if isinstance(inner := variant.get("items") or variant.get("additionalProperties"), dict):
            yield from fields_of(path, inner, document, sent=sent, within=seen)


def accepted(schema, document, required):
    variants = [variant for variant, _ in _variants(schema, document, ())]
    facts = {"required": required} | ({"default": schema["default"]} if "default" in schema else {})
    if kinds := sorted({kind for variant in variants for kind in _kinds(variant)}):
        facts["includes"] = kinds
    return facts | {limit: variant[limit] for variant in variants for limit in _UPPER_LIMITS if limit in variant}


def answered(schema, document, required):
    types = sorted({variant["type"] for variant, _ in _variants(schema, document, ()) if "type" in variant})
    return {"types": types} | ({"always": True} if required else {})


def _kinds(schema):
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else []):
        return [f"={value}" for value in values]
    return [schema["type"]] if "type" in schema else []


def _variants(schema, document, within):
    if reference := schema.get("$ref"):
        if reference not in within:
            target = document
            for part in reference.split("/")[1:]:
                target = target[part]
            yield from _variants(target, document, (*within, reference))
    elif options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        for option in options:
            yield from _variants(option, document, within)
    else:
        yield schema, within


def _label(variant, number):
    tags = (f"{name}={field['const']}" for name, field in variant["properties"].items() if "const" in field)
    return next(tags, f"variant {number + 1}")
