'use strict';

// el is the only way that anything reaches the page, and it makes strings into text nodes.
function el(name, properties, ...children) {
  const [tag, ...classes] = name.split('.');
  const node = document.createElement(tag);
  const { style, ...rest } = properties ?? {};
  node.classList.add(...classes.filter(Boolean));
  Object.assign(node.style, style);
  return fill(Object.assign(node, rest), children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

const runClass = run => `run${run % 8}`;
const count = number => number.toLocaleString('en');
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
const percent = share => `${100 * share}%`;
const note = text => el('p.note', null, text);

// The index comes before the script, so that the tables show while the rest of the file is still being read.
const parsed = new Promise(resolve => addEventListener('DOMContentLoaded', resolve));

async function embedded(id) {
  if (!document.getElementById(id)?.nextSibling) await parsed;
  const text = document.getElementById(id)?.textContent;
  if (!text) return null;
  return new Blob([Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), letter => letter.charCodeAt(0))]);
}

async function unpack(id) {
  const blob = await embedded(id);
  if (!blob) throw new Error('This file is incomplete: copy it again.');
  return new Response(blob.stream().pipeThrough(new DecompressionStream('gzip'))).json();
}

// tabs calls show with the index of the chosen name, and at once with 0. A single name needs no buttons.
function tabs(names, show) {
  const choose = chosen => {
    buttons.forEach((button, i) => { button.ariaPressed = i === chosen; });
    show(chosen);
  };
  const buttons = names.map((name, i) => el('button', { onclick: () => choose(i) }, name));
  choose(0);
  return names.some(Boolean) && el('div.tabs', null, buttons);
}

// roundTicks gives round numbers, about five steps apart, that enclose low and high.
function roundTicks(low, high) {
  const rough = (high - low) / 5 || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(multiple => multiple * power >= rough);
  const first = Math.floor(low / step + 1e-9), last = Math.max(first + 1, Math.ceil(high / step - 1e-9));
  return Array.from({ length: last - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}
