// Whatever comes from the user or the model enters the page as a text node, never as markup.
import { direction, drawSubgraph } from "./subgraph.js";

const FIELDS = { chief_complaint: "Chief complaint", text: "Note" };
const byId = (id) => document.getElementById(id);
const form = byId("record");
let pending = new AbortController();

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const tag = (text) => element("span", { className: "tag" }, text);
const readable = (name) => name.replace(/^(temp.*)_[cf]$/i, "$1").replaceAll("_", " ");

function percent(probability) {
  if (probability < 0.001) return "<0.1%";
  if (probability > 0.999) return ">99.9%";
  return `${(100 * probability).toFixed(probability < 0.1 || probability > 0.99 ? 1 : 0)}%`;
}

async function call(route, options = {}) {
  const headers = { "Content-Type": "application/json" };
  if (byId("key").value) headers.Authorization = `Bearer ${byId("key").value}`;
  const response = await fetch(route, { headers, ...options });
  if (response.status === 401) {
    byId("key-field").hidden = false;
    throw new Error(byId("key").value ? "That is not the API key." : "This service needs its API key.");
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

function typedNumbers() {
  const filled = [...byId("measurements").elements].filter((input) => input.value.trim());
  return Object.fromEntries(filled.map((input) => [input.name, input.value]));
}

const modelTitle = ({ name, version }) => [name, version && `version ${version}`].filter(Boolean).join(", ");

async function describeModel() {
  const model = await call("v1/model");
  const typed = new Map(Object.entries(typedNumbers()));
  byId("error").textContent = "";
  byId("model").dataset.title = modelTitle(model);
  byId("model").textContent = [modelTitle(model), `${model.labels.length} diagnoses`].filter(Boolean).join(" · ");
  byId("measurements").replaceChildren(...model.measurements.map(({ name, unit }) =>
    element("label", {}, readable(name), " ", element("small", {}, unit ?? ""),
      element("input", { name, inputMode: "decimal", value: typed.get(name) ?? "" }))));
}

async function diagnose() {
  pending.abort();
  pending = new AbortController();
  const record = { chief_complaint: byId("chief_complaint").value, text: byId("text").value, numbers: typedNumbers() };
  byId("error").textContent = "";
  byId("status").textContent = "Reading the note…";
  const body = JSON.stringify({ records: [record], top_k: 6, evidence: true });
  const { model, results: [result] } = await call("v1/diagnose", { method: "POST", body, signal: pending.signal });
  if (result.error) throw new Error(result.error);
  byId("status").textContent = "";
  showResult(record, result);
  if (modelTitle(model) !== byId("model").dataset.title) await describeModel();
}

function showError(error) {
  if (error.name === "AbortError") return;
  byId("status").textContent = "";
  byId("error").textContent = error instanceof TypeError ? "The service cannot be reached." : error.message;
  showAnswer(false);
}

function showAnswer(shown) {
  for (const section of document.querySelectorAll(".answer")) section.hidden = !shown;
  byId("welcome").hidden = shown;
  document.body.classList.remove("stale");
}

function showResult(record, result) {
  showAnswer(true);
  byId("warnings").replaceChildren(...result.warnings.map((warning) => element("li", {}, warning)));
  byId("diagnoses").replaceChildren(...result.diagnoses.map((diagnosis, rank) => {
    const bar = element("span", { className: "bar" });
    bar.style.setProperty("--share", `${100 * diagnosis.probability}%`);
    const onchange = () => showEvidence(record, result, diagnosis);
    return element("label", { className: diagnosis.selected ? "selected" : "" },
      element("input", { type: "radio", name: "diagnosis", checked: rank === 0, onchange }),
      element("span", {}, diagnosis.name, " ", element("small", {}, diagnosis.label === diagnosis.name ? "" : diagnosis.label),
        diagnosis.selected ? tag("selected") : ""),
      bar,
      element("span", { className: "number" }, percent(diagnosis.probability)));
  }));
  showEvidence(record, result, result.diagnoses[0]);
}

function showEvidence(record, result, diagnosis) {
  byId("chosen").textContent = `${diagnosis.name} (${percent(diagnosis.probability)})`;
  // The script tells the browser which of a shared character's shapes to draw.
  byId("note").lang = /\p{Script=Han}/u.test(record.chief_complaint + record.text) ? "zh" : "";
  byId("note").replaceChildren(...Object.entries(FIELDS).filter(([field]) => record[field].trim()).map(([field, title]) =>
    element("p", {}, element("small", {}, title), ...highlighted(record[field], field, result, diagnosis))));
  const nothing = element("tr", {}, element("td", { colSpan: 3 }, "No one part of the record moves this diagnosis."));
  byId("evidence").replaceChildren(...(diagnosis.evidence.length ? diagnosis.evidence.map(evidenceRow) : [nothing]));
  byId("graph").hidden = !drawSubgraph(byId("subgraph"), result, diagnosis);
}

function evidenceRow(item) {
  const name = item.kind === "measurement" ? `${readable(item.name)} ${Number(item.value.toFixed(2))}` : item.name;
  return element("tr", {},
    element("td", {}, element("mark", { className: direction(item) }, name),
      item.status && item.status !== "present" ? tag(item.status) : ""),
    element("td", {}, element("small", {}, item.path?.join(" → ") ?? "")),
    element("td", { className: "number" }, `${item.weight > 0 ? "falls" : "rises"} to ${percent(item.probability_without)}`));
}

/** The text, cut wherever a finding or a piece of evidence begins or ends. */
function highlighted(text, field, result, diagnosis) {
  const characters = Array.from(text); // offsets count code points, and a string's indexes do not
  const inField = (span) => span.field === field;
  const findings = result.findings.filter(inField);
  const marks = diagnosis.evidence.flatMap((item) => item.spans.filter(inField).map((span) => ({ ...span, item })));
  const edges = [...findings, ...marks].flatMap((span) => [span.start, span.end]);
  const cuts = [...new Set([0, ...edges, characters.length])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, at) => {
    const covers = (span) => span.start <= cuts[at] && end <= span.end;
    const finding = findings.find(covers);
    const [mark] = marks.filter(covers).sort((a, b) => a.end - a.start - (b.end - b.start));
    let piece = characters.slice(cuts[at], end).join("");
    if (finding) {
      piece = element("span", { className: `finding ${finding.status}`, title: `${finding.name}: ${finding.status}` }, piece);
    }
    return mark ? element("mark", { className: direction(mark.item) }, piece) : piece;
  });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  diagnose().catch(showError);
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    form.requestSubmit();
  }
});
// An answer must not pass for that of an edited record.
form.addEventListener("input", () => {
  pending.abort();
  byId("status").textContent = "";
  document.body.classList.add("stale");
});
byId("key").addEventListener("change", () => describeModel().catch(showError));
describeModel().catch(showError);
