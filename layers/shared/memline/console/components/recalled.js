// What `recall` would put in a model's prompt for a text, with the reason for each line.
import { h } from "../lib/dom.js";
import { counted, when } from "../lib/format.js";
import { degradedNotice } from "./hits.js";
import { memoryLink, speaker } from "./memory.js";
import { badge, code, disclosure, facts, panel } from "./parts.js";

const REASONS = {
  match: ["Matches", "It is about the request"],
  standing: ["Standing", "A lasting statement that bears on the request"],
  later: ["Said later", "It may outdate a line above"],
  profile: ["Profile", "The request asks about the person"],
};

function line(view, hit, onChange) {
  const [label, reason] = REASONS[hit.why] ?? [hit.why];
  return h(
    "li",
    h(
      ".grow",
      memoryLink(view, { ...hit, content: hit.excerpt }, onChange),
      facts(speaker(hit) && h("b", speaker(hit)), when(hit.occurred_at ?? hit.created_at), reason),
    ),
    badge(label, hit.why === "match" ? "plain" : "good"),
  );
}

export function recalledPanel(view, result, onChange) {
  const { hits, prompt, tokens } = result;
  const content = hits.length
    ? [
        h("p.about", `${counted(hits.length, "line")} in ${counted(tokens, "token")}, oldest first.`),
        h(
          "ul.rows",
          hits.map((hit) => line(view, hit, onChange)),
        ),
        disclosure("The block, as the model reads it", () => code(prompt)),
      ]
    : h("p.about", "Nothing. No memory is about this, so the block is empty.");
  const element = panel("What recall would tell the model", degradedNotice(result), content);
  element.classList.add("recalled");
  return element;
}
