"use strict";

const PALETTE = ["#3b7ddd", "#e8833a", "#2fa37a", "#a56ad6", "#d65f8a", "#c2a221", "#37a9c4", "#8a93a3"];
const PRINT_WIDTH = 680;
const root = document.documentElement;
const figures = [...document.querySelectorAll("figure[data-drawer]")];
const drawn = new Set();
let isPrinting = false;

const colour = (position) => PALETTE[position % PALETTE.length];
const themed = (name) => getComputedStyle(root).getPropertyValue(`--${name}`).trim();
// Plotly reads tags in its text, and names come from users and devices.
const plain = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

function scaleFor(largest, unit) {
  const step = unit.length > 1 ? Math.max(0, Math.min(5, Math.floor(Math.log10(largest) / 3))) : 0;
  return { divisor: 1000 ** step, unit: ["", "k", "M", "G", "T", "P"][step] + unit };
}

function written(value, unit) {
  const scale = scaleFor(value, unit);
  return `${Number((value / scale.divisor).toPrecision(3))}${unit.length > 1 ? " " : ""}${scale.unit}`;
}

function axis(title, more = {}) {
  const line = themed("line");
  return { title: { text: title, standoff: 8 }, gridcolor: line, linecolor: line, zerolinecolor: line, automargin: true, ...more };
}

function select(options, label) {
  const element = document.createElement("select");
  element.setAttribute("aria-label", label);
  element.append(...options.map((text) => new Option(text)));
  return element;
}

const drawers = {
  groupedBars({ series, unit, legend }, figure, width) {
    const { divisor, unit: shown } = scaleFor(Math.max(...series.flatMap((one) => one.y)), unit);
    const hasRoom = width / series.flatMap((one) => one.y).length > 44;
    const traces = series.flatMap((one, position) => {
      const shared = { type: "bar", x: one.x.map(plain), name: plain(one.name), offsetgroup: position, legendgroup: position };
      const bars = {
        ...shared,
        y: one.y.map((value) => value / divisor),
        marker: { color: colour(position) },
        text: one.y.map((value) => `${Number((value / divisor).toPrecision(3))}${unit.length > 1 ? "" : unit}`),
        textposition: hasRoom ? "outside" : "none",
        cliponaxis: false,
        hovertext: one.y.map((value) => `${plain(one.name)}: ${written(value, unit)}`),
        hoverinfo: "text",
      };
      if (!one.peak?.some(Boolean)) return [bars];
      const peaks = {
        ...shared,
        y: one.peak.map((value) => value && value / divisor),
        marker: { color: "rgba(0,0,0,0)", line: { color: colour(position), width: 1 } },
        hovertext: one.peak.map((value) => (value ? `peak: ${written(value, unit)}` : "")),
        hoverinfo: "text",
        showlegend: false,
      };
      return [peaks, bars];
    });
    const layout = { height: 290, barmode: "group", bargap: 0.3, bargroupgap: 0.08, showlegend: true, legendTitle: width > 500 ? legend : "" };
    return [traces, { ...layout, xaxis: axis("", { type: "category", fixedrange: true }), yaxis: axis(shown, { fixedrange: true }) }];
  },

  roofline({ bandwidth, roofs, points }) {
    const kinds = Object.keys(roofs);
    const intensities = [...points.map(([x]) => x), ...kinds.map((kind) => roofs[kind] / bandwidth)];
    const [left, right] = [Math.min(...intensities) / 8, Math.max(...intensities) * 3];
    const traces = kinds.map((kind, position) => ({
      name: plain(kind),
      mode: "lines",
      x: [left, roofs[kind] / bandwidth, right],
      y: [left * bandwidth, roofs[kind], roofs[kind]],
      line: { color: colour(position), width: 1.5 },
      hoverinfo: "skip",
    }));
    traces.push({
      mode: "markers",
      x: points.map(([x]) => x),
      y: points.map(([, y]) => y),
      hovertext: points.map(([, y, label]) => `${plain(label)}: ${written(y, "FLOP/s")}`),
      hoverinfo: "text",
      marker: { size: 8, color: points.map(([, , , kind]) => (kind in roofs ? colour(kinds.indexOf(kind)) : themed("faint"))) },
      showlegend: false,
    });
    const log = { type: "log", dtick: 1, exponentformat: "SI" };
    return [traces, { height: 320, showlegend: true, xaxis: axis("FLOP per byte", log), yaxis: axis("FLOP/s", log) }];
  },

  tradeOff({ series, unit, percentile }) {
    const traces = series.map(({ name, points }, position) => ({
      name: plain(name),
      mode: "markers+text",
      x: points.map(([seconds]) => 1000 * seconds),
      y: points.map(([, value]) => value),
      text: points.map(([, , , error]) => plain(error)),
      textposition: "top center",
      cliponaxis: false,
      hovertext: points.map(([seconds, value, label]) => `${plain(label)}: ${Number((1000 * seconds).toPrecision(3))} ms, ${value} ${unit}`),
      hoverinfo: "text",
      marker: { size: 9, color: colour(position) },
    }));
    const fromZero = { rangemode: "tozero" };
    return [traces, { height: 320, showlegend: true, xaxis: axis(`${percentile} latency, ms`, fromZero), yaxis: axis(unit, fromZero) }];
  },

  convergence({ lines }) {
    const traces = lines.map(({ name, points }, position) => ({
      name: plain(name),
      mode: "lines+markers",
      x: points.map(([steps]) => steps),
      y: points.map(([, error]) => 100 * error),
      line: { color: colour(position), width: 2 },
      marker: { size: 5 },
    }));
    const error = axis("relative error", { type: "log", ticksuffix: "%", dtick: 1 });
    return [traces, { height: 290, showlegend: true, xaxis: axis("steps"), yaxis: error }];
  },

  telemetry({ lines, labels, cases, throttles }) {
    const units = [...new Set(lines.map((line) => line.unit))];
    const inMinutes = Math.max(...lines.map((line) => line.x.at(-1))) > 600;
    const time = (seconds) => (inMinutes ? seconds / 60 : seconds);
    const bands = (spans, names, color) => ({
      type: "bar",
      x: spans.map(([start, end]) => time((start + end) / 2)),
      width: spans.map(([start, end]) => time(end - start)),
      y: spans.map(() => 1),
      hovertext: names.map(plain),
      hoverinfo: "text",
      marker: { color, line: { width: 0 } },
      showlegend: false,
    });
    const greys = cases.map(([, , position]) => `rgba(128,138,155,${position % 2 ? 0.2 : 0.09})`);
    const traces = [
      bands(cases, cases.map(([, , position]) => labels[position]), greys),
      bands(throttles, throttles.map(([, , reason]) => `throttled: ${reason}`), "rgba(230,60,60,0.14)"),
      ...lines.map((line, position) => ({
        name: plain(line.name),
        mode: "lines",
        x: line.x.map(time),
        y: line.y,
        yaxis: `y${units.indexOf(line.unit) + 2}`,
        line: { color: colour(position), width: 1.4, dash: line.isLimit ? "dot" : "solid" },
      })),
    ];
    const layout = {
      height: 110 + 115 * units.length,
      barmode: "overlay",
      hovermode: "x unified",
      hoversubplots: "axis",
      showlegend: true,
      xaxis: axis(inMinutes ? "minutes" : "seconds", { showgrid: false, hoverformat: ".1f" }),
      yaxis: { visible: false, range: [0, 1], fixedrange: true },
    };
    units.forEach((unit, row) => {
      const domain = [1 - (row + 0.84) / units.length, 1 - row / units.length];
      layout[`yaxis${row + 2}`] = axis(unit, { domain, fixedrange: true, rangemode: unit === "°C" ? "normal" : "tozero", nticks: 4 });
    });
    return [traces, { ...layout, plot_bgcolor: "rgba(0,0,0,0)" }];
  },

  fleet({ places, cases, first }, figure, width) {
    if (!figure.querySelector(".controls")) {
      const controls = Object.assign(document.createElement("div"), { className: "controls" });
      controls.append(select(cases.map((one) => one.label), "Case"), select([], "Measure"));
      controls.firstChild.selectedIndex = first;
      controls.addEventListener("change", () => draw(figure));
      figure.prepend(controls);
    }
    const [caseChoice, measureChoice] = figure.querySelectorAll("select");
    const { measures } = cases[caseChoice.selectedIndex];
    const measure = measures.find((one) => one.name === measureChoice.value) ?? measures[0];
    measureChoice.replaceChildren(...measures.map((one) => new Option(one.name, one.name, false, one === measure)));
    const ranked = [...measure.values].sort((a, b) => b[1] - a[1]);
    const models = [...new Set(places.map(([, model]) => model))];
    const traces = models.map((model, position) => {
      const rows = ranked.map(([place, value], rank) => ({ place, value, rank })).filter(({ place }) => places[place][1] === model);
      return {
        type: "bar",
        orientation: "h",
        name: plain(clipped(model, 44)),
        y: rows.map((row) => row.rank),
        x: rows.map((row) => row.value),
        width: 0.72,
        text: rows.map((row) => written(row.value, measure.unit)),
        textposition: "outside",
        constraintext: "none",
        hovertext: rows.map((row) => plain(`${places[row.place][0]} · ${model}`)),
        hoverinfo: "text",
        marker: { color: colour(position) },
      };
    });
    const names = { tickvals: ranked.map((_, rank) => rank), ticktext: ranked.map(([place]) => `${plain(clipped(places[place][0], width < 500 ? 16 : 32))} `) };
    return [
      traces,
      {
        height: 30 + (width < 700 ? 20 * models.length : 24 * Math.ceil(models.length / 3)) + Math.max(18, Math.min(34, 400 / ranked.length)) * ranked.length,
        barmode: "overlay",
        showlegend: true,
        xaxis: { visible: false, fixedrange: true, range: [0, ranked[0][1] * (width < 500 ? 1.6 : 1.16)] },
        yaxis: axis("", { ...names, range: [ranked.length - 0.5, -0.5], showgrid: false, zeroline: false, fixedrange: true }),
      },
    ];
  },
};

function draw(figure) {
  const plot = figure.querySelector(".plot");
  const width = isPrinting ? PRINT_WIDTH : figure.clientWidth;
  if (!width) return;
  const data = JSON.parse(figure.querySelector("script").textContent);
  const [traces, { legendTitle, ...layout }] = drawers[figure.dataset.drawer](data, figure, width);
  const common = {
    width,
    margin: { l: 4, r: 8, t: 8, b: 4 },
    font: { color: themed("text"), family: getComputedStyle(document.body).fontFamily, size: 12 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    hoverlabel: { bgcolor: themed("card"), bordercolor: themed("line"), font: { color: themed("text") } },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", title: { text: legendTitle ?? "", font: { color: themed("faint") } } },
    // On a touch screen, a drag scrolls the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
  };
  Plotly.react(plot, traces, { ...common, ...layout }, { displayModeBar: false, showTips: false });
  drawn.add(figure);
}

function setTheme(isDark) {
  root.classList.toggle("dark", isDark);
  drawn.forEach(draw);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
setTheme(prefersDark.matches);
prefersDark.addEventListener("change", () => isPrinting || setTheme(prefersDark.matches));
document.getElementById("theme").addEventListener("click", () => setTheme(!root.classList.contains("dark")));

// A fleet has hundreds of charts, so each is drawn when its host is opened.
const drawVisible = () => figures.filter((figure) => !drawn.has(figure) && !figure.closest("details:not([open])")).forEach(draw);
document.addEventListener("toggle", drawVisible, true);
drawVisible();

let lastWidth = innerWidth;
addEventListener("resize", () => {
  if (!isPrinting && innerWidth !== lastWidth) drawn.forEach(draw);
  lastWidth = innerWidth;
});

let wasDark = false;
let openedToPrint = [];
addEventListener("beforeprint", () => {
  wasDark = root.classList.contains("dark");
  isPrinting = true;
  setTheme(false);
  // Whoever has opened some hosts wants those, and anyone else wants all.
  openedToPrint = [...document.querySelectorAll(document.querySelector(".host[open]") ? ".host details:not([open])" : "details")];
  openedToPrint.forEach((part) => (part.open = true));
  drawVisible();
});
addEventListener("afterprint", () => {
  isPrinting = false;
  openedToPrint.forEach((part) => (part.open = false));
  setTheme(wasDark);
});
