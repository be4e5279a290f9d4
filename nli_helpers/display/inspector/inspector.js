// The inspector's page. It imports nothing, and asks the kernel for whatever it shows.

/** An element. Strings become text nodes, so nothing from a corpus is read as markup. */
function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child != null));
  return element;
}

const button = (label, onclick, attributes = {}) => h("button", { onclick, ...attributes }, label);
const signed = (number, text) => (number > 0 ? "+" : number < 0 ? "−" : "") + text;
const short = (number) => String(Number(Math.abs(number).toPrecision(2)));
const shade = (colour, strength) => `background:rgba(var(--nli-${colour}),${0.62 * strength})`;

/** A labelled menu of [value, label] pairs. */
function menu(label, choices, current, choose) {
  const options = choices.map(([value, text]) => h("option", { selected: value === current }, text));
  const onchange = (event) => choose(choices[event.target.selectedIndex][0]);
  return h("label", {}, label, h("select", { "aria-label": label, "data-key": label, onchange }, options));
}

/** Replace a panel's content, and keep the keyboard's place in it. */
function fill(panel, ...children) {
  const key = panel.contains(document.activeElement) && document.activeElement.dataset.key;
  panel.replaceChildren(...children.filter(Boolean));
  if (key) panel.querySelector(`[data-key="${key}"]`)?.focus({ preventScroll: true });
}

/** Questions to the kernel. A panel shows the answer to its latest question only. */
class Kernel {
  waiting = new Map();

  constructor(model) {
    this.model = model;
    this.page = Math.random().toString(36).slice(2); // one widget can show in several places
    this.asked = 0;
    model.on("msg:custom", this.receive);
  }

  ask(panel, question, view, show) {
    const id = `${this.page} ${this.asked++}`;
    this.waiting.set(panel, { id, show });
    panel.setAttribute("aria-busy", true);
    this.model.send({ id, panel: `${this.page} ${panel.className}`, question, view });
  }

  clear(panel, ...children) {
    this.waiting.delete(panel);
    panel.removeAttribute("aria-busy");
    fill(panel, ...children);
  }

  receive = ({ id, progress, error, answer }, buffers) => {
    const [panel, request] = [...this.waiting].find(([, each]) => each.id === id) ?? [];
    if (!panel) return;
    if (progress) fill(panel, h("p", { class: "nli-note", role: "status" }, h("progress"), progress));
    if (error) this.clear(panel, h("p", { class: "nli-error", role: "alert" }, error));
    if (answer) {
      panel.removeAttribute("aria-busy");
      request.show(answer, buffers);
    }
  };
}

function matrixTable(data, view, choose) {
  const { l1s, values, marked } = data;
  const differs = view.other !== null;
  const largest = Math.max(...values.flat().map(Math.abs)) || 1;
  const number = (value) => {
    const whole = Math.round(Math.abs(value));
    return differs && whole ? signed(value, whole) : String(whole);
  };
  const margin = (value) => h("td", { class: "nli-margin" }, value === null ? "–" : number(value));
  const cell = (row, column) => {
    const value = values[row][column];
    const chosen = l1s[row] === view.true && l1s[column] === view.predicted;
    const label =
      `${l1s[row]} predicted as ${l1s[column]}: ${number(value)}${view.normalise ? "%" : ""}` +
      (marked[row][column] ? ", more than chance" : "");
    const colour = differs ? (value > 0 ? "more" : "fewer") : "count";
    const attributes = {
      title: label,
      "aria-label": label,
      "aria-pressed": String(chosen),
      "data-key": `${row} ${column}`,
      tabindex: chosen || (!view.true && !row && !column) ? 0 : -1,
      class: marked[row][column] && "nli-marked",
      style: shade(colour, Math.sqrt(Math.abs(value) / largest)),
    };
    const text = (value ? number(value) : "") + (marked[row][column] ? "*" : "");
    const onclick = () => choose(l1s[row], l1s[column]);
    return h("td", { class: row === column && "nli-diagonal" }, button(text, onclick, attributes));
  };
  const onkeydown = (event) => {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!step) return;
    event.preventDefault();
    const [row, column] = event.target.dataset.key.split(" ").map((at, axis) => +at + step[axis]);
    const next = event.currentTarget.querySelector(`[data-key="${row} ${column}"]`);
    if (!next) return;
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  };
  const heading = (scope, name, chosen) =>
    h("th", { scope, title: name, class: name === chosen && "nli-chosen" }, h("span", {}, name));
  return h(
    "table",
    { class: l1s.length > 16 && "nli-dense", "aria-label": "Confusion matrix", onkeydown },
    h(
      "tr",
      {},
      h("td", { class: "nli-corner" }, "predicted →\ntrue ↓"),
      l1s.map((l1) => heading("col", l1, view.predicted)),
      heading("col", "recall %"),
    ),
    l1s.map((l1, row) =>
      h("tr", {}, heading("row", l1, view.true), l1s.map((_, column) => cell(row, column)), margin(data.recall[row])),
    ),
    h("tr", {}, heading("row", "precision %"), data.precision.map(margin)),
  );
}

function essayList({ count, first, size, rows }, view, otherName, choose) {
  const title = `${view.true} predicted as ${view.predicted}: ${count} essay${count === 1 ? "" : "s"}`;
  if (!count) return [h("h4", {}, title)];
  const go = (place) => place >= 0 && place < count && choose(place);
  const onkeydown = (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    go(view.essay + step);
  };
  const item = (row, offset) => {
    const chosen = first + offset === view.essay;
    const other = otherName === undefined ? "" : ` · ${otherName}: ${row["other predicts"]}`;
    return h(
      "button",
      { "aria-pressed": String(chosen), "data-key": chosen && "essay", tabindex: chosen ? 0 : -1, onclick: () => go(first + offset) },
      h("small", {}, `lead ${row.margin.toFixed(2)}${other} · ${row.id}${row.prompt && " · " + row.prompt}`),
      h("span", {}, row.opening),
    );
  };
  const turn = (label, place) =>
    button(label, () => go(place), { "data-key": label, "aria-disabled": String(place < 0 || place >= count) });
  return [
    h("h4", {}, title),
    h("div", { class: "nli-items", onkeydown }, rows.map(item)),
    h(
      "div",
      { class: "nli-bar" },
      turn("Previous", first - size),
      turn("Next", first + size),
      `${first + 1}–${first + rows.length}, the most confident first`,
    ),
  ];
}

function featureTable({ l1s, rows, method }, view) {
  const largest = Math.max(...rows.map((row) => Math.abs(row.contribution)));
  const side = (l1) => (l1 === view.predicted ? "for" : l1 === view.true ? "back" : "count");
  const line = ([before, match, after]) => h("div", {}, "…", before, h("b", {}, match), after, "…");
  const rates = (row) => {
    const most = Math.max(...row.rates) || 1;
    const title = (place) => `${l1s[place]}: ${short(row.rates[place])}`;
    const bar = (rate, place) =>
      h("span", { title: title(place) }, h("i", { style: `height:${(100 * rate) / most}%;${shade(side(l1s[place]), 1.6)}` }));
    return h("div", { class: "nli-rates", role: "img", "aria-label": l1s.map((_, n) => title(n)).join(", ") }, row.rates.map(bar));
  };
  const two = (main, detail, attributes) => h("td", attributes, main, h("small", {}, detail));
  const feature = (row) => {
    const pull = shade(row.contribution > 0 ? "for" : "back", Math.abs(row.contribution) / largest);
    const pair = [...new Set([view.predicted, view.true])].map((l1) => `${l1} ${short(row[`rate ${l1}`])}`);
    const prompt = `${Math.round(100 * row["main prompt share"])}% in ${row["main prompt"]}`;
    const merged = row.merged.length > 1 ? `, ${row.merged.length} n-grams` : "";
    return h(
      "tr",
      {},
      two(h("b", {}, row.feature), row.unit + merged, { title: row.merged.join(" | ") }),
      two(signed(row.contribution, Math.abs(row.contribution).toFixed(largest < 1 ? 3 : 2)), `to ${row.towards}`, { style: pull }),
      h("td", {}, String(row.essays)),
      two(h("span", { class: row.verdict === "topic" && "nli-topic" }, row.verdict), row.verdict === "topic" ? prompt : "", { title: prompt }),
      two(rates(row), pair.join(" · ")),
      h("td", { class: "nli-context" }, row.context.map(line)),
    );
  };
  const names = h("div", { class: "nli-rates nli-names" }, l1s.map((l1) => h("span", { title: l1 }, l1)));
  const headings = ["Feature", "Pull", "Essays", "Verdict", ["Rate per 1,000 tokens", names], "In the cell's essays"];
  return [
    h("table", {}, h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading))), rows.map(feature)),
    h("p", { class: "nli-note" }, `A topic feature is bound to few prompts, and a language feature is spread over them. Method: ${method}.`),
  ];
}

function render({ model, el }) {
  const kernel = new Kernel(model);
  const view = { system: 0, other: null, prompt: null, normalise: null, clustered: false, true: "", predicted: "", essay: 0 };
  const panels = ["controls", "matrix", "list", "tabs", "essay", "features", "saving"];
  const [controls, matrix, list, tabs, essay, features, saving] = panels.map((name) => h("div", { class: `nli-${name}` }));
  let systems = [];
  let tab = "evidence";
  let drawMatrix = () => {};

  const save = (label, file) => {
    const download = (_, [content]) => {
      const href = URL.createObjectURL(new Blob([content]));
      h("a", { href, download: file }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      kernel.clear(saving);
    };
    return button(label, () => kernel.ask(saving, file, view, download), { "aria-label": `Save ${file}`, "data-key": file });
  };

  function change(changes) {
    Object.assign(view, changes);
    if (view.other === view.system) view.other = null;
    if (!systems[view.system].prompts.some(([prompt]) => prompt === view.prompt)) view.prompt = null;
    const sameEssays = "normalise" in changes || "clustered" in changes;
    showControls();
    kernel.ask(matrix, "matrix", view, (data) => {
      if (!data.l1s.includes(view.true) || !data.l1s.includes(view.predicted)) view.true = view.predicted = "";
      drawMatrix = () => showMatrix(data);
      drawMatrix();
      if (!list.hasChildNodes()) showEssays(0);
    });
    if (!sameEssays) for (const panel of [list, tabs, essay, features]) kernel.clear(panel);
  }

  function showControls() {
    const names = systems.map(({ name }, place) => [place, name]);
    const { prompts } = systems[view.system];
    const others = [[null, "nothing"], ...names.filter(([place]) => place !== view.system)];
    const scales = [[null, "counts"], ["row", "% of each row"], ["column", "% of each column"]];
    const setting = (label, name, choices) => menu(label, choices, view[name], (value) => change({ [name]: value }));
    fill(
      controls,
      names.length > 1 && setting("System", "system", names),
      names.length > 1 && setting("Minus", "other", others),
      view.other !== null && button("Swap", () => change({ system: view.other, other: view.system }), { "data-key": "swap" }),
      prompts.length > 1 && setting("Prompt", "prompt", [[null, "all"], ...prompts]),
      setting("Show", "normalise", scales),
      setting("Order", "clustered", [[false, "by name"], [true, "confused together"]]),
    );
  }

  function showMatrix(data) {
    const choose = (trueL1, predicted) => {
      Object.assign(view, { true: trueL1, predicted });
      drawMatrix();
      showEssays(0);
    };
    const key = view.other === null ? "" : " A * marks a difference that is more than chance.";
    fill(
      matrix,
      matrixTable(data, view, choose),
      h("p", { class: "nli-note" }, data.summary + key),
      h("div", { class: "nli-bar" }, "Save as", ["csv", "png", "svg"].map((kind) => save(kind.toUpperCase(), `matrix.${kind}`))),
    );
  }

  function showEssays(place, newTab = tab) {
    if (!view.true) return kernel.clear(list, h("p", { class: "nli-note" }, "Click a cell to read its essays."));
    [view.essay, tab] = [place, newTab];
    kernel.ask(list, "essays", view, (page) => {
      const inList = document.activeElement.closest(".nli-items") && list.contains(document.activeElement);
      fill(list, ...essayList(page, view, systems[view.other]?.name, (next) => showEssays(next, "evidence")));
      if (inList) list.querySelector('[data-key="essay"]')?.focus({ preventScroll: true });
      if (page.count) showDetail(tab);
      else for (const panel of [tabs, essay, features]) kernel.clear(panel);
    });
  }

  function showDetail(name) {
    tab = name;
    const choice = (label, own) => button(label, () => showDetail(own), { "aria-pressed": String(own === tab), "data-key": own });
    const file = tab === "features" ? save("Save the features", "features.csv") : save("Save the list", "essays.csv");
    fill(tabs, choice("This essay", "evidence"), choice("Features of the cell", "features"), file);
    const [shown, hidden] = tab === "features" ? [features, essay] : [essay, features];
    kernel.clear(hidden);
    kernel.ask(shown, tab, view, (answer) => {
      if (shown === features) {
        fill(features, ...featureTable(answer, view));
        if (tabs.contains(document.activeElement)) features.querySelector("tr + tr")?.scrollIntoView({ block: "nearest" });
      } else {
        essay.innerHTML = answer.html; // escaped by evidence_html
        essay.prepend(h("p", { class: "nli-note" }, answer.about));
      }
    });
  }

  // Without the data attribute, JupyterLab takes the arrow keys and Enter for its own shortcuts.
  const attributes = { class: "nli-inspector tex2jax_ignore mathjax_ignore", "data-lm-suppress-shortcuts": true };
  const cell = h("div", { class: "nli-cell" }, list, tabs, essay);
  el.append(h("div", attributes, controls, h("div", { class: "nli-top" }, matrix, cell), saving, features));
  kernel.ask(controls, "choices", view, (answer) => {
    systems = answer.systems;
    change({});
  });
  return () => model.off("msg:custom", kernel.receive);
}

export default { render };
