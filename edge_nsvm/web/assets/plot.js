// The cost of a frame: each figure's recent values as a line from zero, with their median.

import { $, setText } from "./dom.js";

const KEPT = 150;
const RECENT = 15;

class Plot {
  constructor(figure, unit) {
    this.canvas = figure.querySelector("canvas");
    this.figure = figure.querySelector("b");
    this.unit = unit;
    this.values = [];
  }

  clear() {
    this.values = [];
    this.figure.textContent = "–";
    this.canvas.getContext("2d").reset();
  }

  add(value) {
    this.values.push(value);
    if (this.values.length > KEPT) this.values.shift();
  }

  draw() {
    const { canvas, values } = this;
    if (!values.length) return;
    const recent = values.slice(-RECENT).sort((a, b) => a - b);
    const median = recent[recent.length >> 1];
    this.figure.textContent = `${median.toFixed(median < 1 ? 2 : median < 20 ? 1 : 0)} ${this.unit}`;

    const width = (canvas.width = canvas.clientWidth * devicePixelRatio);
    const height = (canvas.height = canvas.clientHeight * devicePixelRatio);
    const top = 1.15 * Math.max(...values) || 1;
    const x = (index) => (width * index) / (values.length - 1);
    const pen = canvas.getContext("2d");
    pen.strokeStyle = pen.fillStyle = getComputedStyle(canvas).color;
    pen.lineWidth = 1.5 * devicePixelRatio;
    pen.lineJoin = "round";
    values.forEach((value, index) => pen.lineTo(x(index), height * (1 - value / top)));
    pen.stroke();
    pen.lineTo(width, height);
    pen.lineTo(0, height);
    pen.globalAlpha = 0.15;
    pen.fill();
  }
}

const plots = {
  time: new Plot($("time"), "ms"),
  energy: new Plot($("energy"), "mJ"),
  memory: new Plot($("memory"), "MiB"),
};
let lastSample = 0;

export function clearCosts() {
  lastSample = 0;
  Object.values(plots).forEach((plot) => plot.clear());
}

export function showCosts(report) {
  for (const [number, timeMs, energyMj, gated] of report.samples) {
    if (number <= lastSample) continue;
    lastSample = number;
    if (!gated) plots.time.add(timeMs);
    plots.energy.add(energyMj);
  }
  plots.memory.add(report.memory_mib);
  const [basis, name] = report.energy_source.split(/:(.*)/);
  setText($("energy").querySelector("small"), `a frame, ${basis}`);
  $("energy").title = basis === "measured" ? `Measured by ${name}, with idle power` : `Estimated from CPU time, for ${name}`;
  Object.values(plots).forEach((plot) => plot.draw());
}
