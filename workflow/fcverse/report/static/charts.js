// Hands the Altair charts of results/figures to Vega, with the reader's choices and the room that there is.

const [NARROW, MOST_SVG_ROWS] = [520, 2000];

/** The chart with a choice in place of each ⟦name⟧ and ⟦name words⟧. Only the page's own texts are put into code. */
function filledIn(spec, choices) {
  const fill = (whole, name, words) => choices[name]?.[words ? 1 : 0] ?? whole;
  const revive = (_, value) => (typeof value === "string" ? value.replace(/⟦(\w+)( words)?⟧/g, fill) : value);
  return JSON.parse(JSON.stringify(spec), revive);
}

/** Text keeps its size. Where there is little room, the plot shrinks and the legends go beneath it. */
function embed(holder, { aspect }, spec, rows, width, room = Infinity) {
  const height = aspect && Math.round(width * aspect);
  const config = structuredClone(study.style);
  config.view = { stroke: null, continuousWidth: width, discreteWidth: width };
  Object.assign(config.view, { continuousHeight: height || 300, discreteHeight: height || { step: 18 } });
  if (room < NARROW) {
    const layout = { bottom: { direction: "vertical", anchor: "start", frame: "bounds", margin: 8 } };
    Object.assign(config.legend, { orient: "bottom", columns: 1, labelLimit: 170, layout });
    [config.axisBand.labelLimit, config.header.labelLimit, config.title.limit] = [150, 150, room - 12];
  }
  const datasets = structuredClone({ ...spec.datasets, backdrop: aspect ? study.backdrop : [] });
  datasets.rows = rows.map((row) => ({ ...row }));
  config.aria = rows.length <= MOST_SVG_ROWS;
  const renderer = config.aria ? "svg" : "canvas";
  // With `ast`, Vega interprets its expressions, so the page's policy need not allow eval.
  const options = { mode: "vega-lite", actions: false, defaultStyle: false, ast: true, logLevel: 1 };
  return vegaEmbed(holder, { ...spec, config, datasets }, { ...options, renderer, tooltip });
}

async function drawChart(holder, panel, spec, rows) {
  const room = holder.clientWidth;
  for (let attempt = 0; attempt < 3; attempt++) {
    const width = Math.max(130, Math.min(panel.width, room - (panel.margins ??= 0)));
    panel.drawn?.finalize();
    panel.drawn = await embed(holder, panel, spec, rows, width, room);
    const whole = holder.querySelector("svg, canvas").getBoundingClientRect().width;
    panel.margins = Math.ceil(whole - width) + 2;
    if (whole <= room || width === 130) break;
  }
  // Vega refers to a gradient by the page's whole address, which fails if that has a bracket in it.
  for (const node of holder.querySelectorAll("[fill^='url(']"))
    node.setAttribute("fill", node.getAttribute("fill").replace(/\(.*#/, "(#"));
}

async function saveChart(name, panel, spec, rows) {
  const { view, finalize } = await embed(html("div"), panel, spec, rows, panel.width);
  download(`${name.replace(/[^\p{L}\p{N}_-]+/gu, "-")}.svg`, await view.toSVG());
  finalize();
}

function tooltip(_, event, item, values) {
  const tip = document.getElementById("tip");
  tip.hidden = !values;
  if (!values) return;
  const known = Object.entries(values).filter(([, value]) => !["undefined", "null", "NaN"].includes(String(value)));
  tip.textContent = known.map(([name, value]) => `${name}: ${value}`).join("\n");
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
}
