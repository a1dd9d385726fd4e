// A document's status and size, and the dialog that uploads one.

import { h } from "../lib/dom.js";
import { bytes, counted, when } from "../lib/format.js";
import { suggestedName, upload } from "../lib/upload.js";
import { formDialog } from "./dialog.js";
import { NAME, field } from "./forms.js";
import { badge, facts } from "./parts.js";
import { toast } from "./states.js";

const STATUSES = { queued: ["Being read", "warn"], ready: ["Ready", "good"], failed: ["Failed", "bad"] };

export const documentStatus = ({ status }) => badge(...STATUSES[status]);

export const documentFacts = (info) =>
  facts(
    info.version > 0 &&
      [
        info.format,
        bytes(info.size),
        info.pages && counted(info.pages, "page"),
        counted(info.chunks, "passage"),
        `Version ${info.version}`,
      ].filter(Boolean),
    when(info.updated_at),
  );

/** With `name`, the file replaces that document. `files` are those that were dropped. */
export function uploadDialog(view, { name: fixed, files } = {}) {
  const file = h("input", { name: "file", type: "file", required: true, onchange: suggest });
  const name = h("input", { name: "name", value: fixed, readonly: Boolean(fixed), ...NAME });
  const progress = h("progress", { hidden: true, "aria-label": "Sent so far" });
  let warnedOf = fixed;

  function suggest() {
    if (!fixed && file.files[0]) name.value = suggestedName(file.files[0].name);
  }

  async function onSubmit(values) {
    if (
      values.name !== warnedOf &&
      (await view.api.at("documents").all("documents")).some((known) => known.name === values.name)
    ) {
      warnedOf = values.name;
      throw new Error(`There is a document called ${values.name}. Choose another name, or upload again to replace it.`);
    }
    progress.hidden = false;
    await upload(view.api.at("documents", values.name), values.file, (sent) => (progress.value = sent)).finally(
      () => (progress.hidden = true),
    );
  }

  function after() {
    toast("Uploaded");
    view.redraw();
  }

  if (files) file.files = files;
  suggest();
  formDialog(
    fixed ? `Replace ${fixed}` : "Upload a document",
    { action: "Upload", onSubmit, after },
    field("File", file, "PDF, DOCX, HTML, Markdown or text, up to 50 MiB."),
    field("Name", name),
    progress,
  );
}
