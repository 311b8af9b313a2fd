// Findings on the left, diagnoses on the right, and between them the entities that their paths pass through.
const WIDTH = 720;
const ROW = 36;
const BOX = { width: 184, height: 26 };
const MOST_FINDINGS = 14;

export const direction = (item) => (item.weight > 0 ? "for" : "against");

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function collect(result, chosen) {
  const columns = [new Map(), new Map(), new Map()];
  const edges = [];
  const node = (column, key, name, style) =>
    columns[column].get(key) ?? columns[column].set(key, { name, style }).get(key);
  const findingKey = ({ entity, status }) => `${status} ${entity}`;
  const findingNode = (finding, style) => node(0, findingKey(finding),
    finding.status === "present" ? finding.name : `${finding.status}: ${finding.name}`, `${style} ${finding.status}`);
  const hasRoom = (finding) => columns[0].size < MOST_FINDINGS || columns[0].has(findingKey(finding));

  for (const diagnosis of new Set([chosen, ...result.diagnoses])) {
    const isChosen = diagnosis === chosen;
    const target = () => node(2, diagnosis.label, diagnosis.name, isChosen ? "chosen" : "");
    if (isChosen) target();
    for (const item of diagnosis.evidence.filter((item) => item.kind === "finding")) {
      // The other diagnoses are context: only the findings that speak for them directly are drawn.
      if (!hasRoom(item) || !(isChosen || (item.weight > 0 && [1, 3].includes(item.path.length)))) continue;
      const style = isChosen ? direction(item) : "";
      const source = findingNode(item, style);
      if (!item.path.length) continue;
      const stops = [source, ...(item.path.length > 3 ? [node(1, item.path[2], item.path[2], "")] : []), target()];
      stops.slice(1).forEach((to, step) => edges.unshift({
        from: stops[step], to, style: `${style} ${item.status}`, relation: isChosen ? item.path[2 * step + 1] ?? "names" : "",
      }));
    }
  }
  return { columns: columns.map((column) => [...column.values()]), edges };
}

/** Shortens a name, by measuring it, until it fits its box. */
function fit(label) {
  const characters = Array.from(label.textContent).slice(0, 60);
  while (characters.length && label.getComputedTextLength() > BOX.width - 14) {
    characters.pop();
    label.textContent = `${characters.join("")}…`;
  }
}

/** Returns whether there is anything to draw. */
export function drawSubgraph(svg, result, chosen) {
  const { columns, edges } = collect(result, chosen);
  const height = ROW * Math.max(...columns.map((column) => column.length));
  columns.forEach((column, place) => column.forEach((node, row) => {
    node.x = 1 + BOX.width / 2 + (place * (WIDTH - BOX.width - 2)) / 2;
    node.y = (height * (row + 0.5)) / column.length;
  }));
  const lines = edges.map(({ from, to, style }) => {
    const [left, right] = [from.x + BOX.width / 2, to.x - BOX.width / 2];
    const middle = (left + right) / 2;
    return shape("path", { class: style, d: `M${left} ${from.y}C${middle} ${from.y} ${middle} ${to.y} ${right} ${to.y}` });
  });
  const relations = edges.filter((edge) => edge.relation).map(({ from, relation }) =>
    shape("text", { class: "relation", x: from.x + BOX.width / 2 + 42, y: from.y - 10 }, relation));
  const boxes = columns.flat().map(({ name, style, x, y }) => shape("g", { class: style },
    shape("title", {}, name),
    shape("rect", { x: x - BOX.width / 2, y: y - BOX.height / 2, rx: 13, ...BOX }),
    shape("text", { x, y }, name)));
  svg.setAttribute("viewBox", `0 0 ${WIDTH} ${height}`);
  svg.replaceChildren(...lines, ...relations, ...boxes);
  svg.closest("section").hidden = false; // hidden text has no length
  for (const box of boxes) fit(box.lastChild);
  return edges.length > 0;
}
