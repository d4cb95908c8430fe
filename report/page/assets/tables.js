const plottable = (table, column) => ['score', 'difference'].includes(column.type) || table.kind === 'time' && column.type === 'amount';

// plotOf returns the axis and the marks of one column: bars for amounts, and dots with error bars for scores.
function plotOf(table, index) {
  const { name, type } = table.columns[index], shift = table.columns.findIndex(column => column.name === 'shift');
  const numbers = table.rows.flatMap(({ cells }) => [cells[index].value, cells[index].interval, cells[shift]?.value]).flat().filter(Number.isFinite);
  if (type !== 'score') numbers.push(0);
  if (type === 'score' && !table.rows.some(({ cells }) => cells[index].interval)) numbers.push(0, 100);
  const ticks = roundTicks(numbers.reduce((a, b) => Math.min(a, b)), numbers.reduce((a, b) => Math.max(a, b)));
  const share = value => (value - ticks[0]) / (ticks.at(-1) - ticks[0]);
  const at = (from, to) => ({ style: { left: percent(share(from)), width: to === undefined ? '' : percent(share(to) - share(from)) } });
  return {
    axis: el('th.plot', { ariaLabel: `Chart of ${name}` }, el('div', { ariaHidden: true }, el('span.quantity', null, name), ticks.map(tick => el('span', at(tick), count(tick).replace('-', '−'))))),
    marks: (cells, { value, interval } = cells[index]) => el('td.plot', null, el('div', null,
      ticks.map(tick => el(tick === 0 && type === 'difference' ? 'i.grid.zero' : 'i.grid', at(tick))),
      cells[shift] && el('i.grid.expected', at(cells[shift].value)),
      interval && el('i.whisker', at(...interval)),
      value !== undefined && (type === 'amount' ? el('i.bar', at(0, value)) : el('i.dot', at(value))))),
  };
}

function cellOf(cell, column, shown) {
  if (column.type === 'text' || !shown) return el(column.type === 'text' ? 'td.text' : 'td.muted', null, el(column.name === 'run' ? 'span.swatch' : 'span', null, cell.text));
  const [value, low, high] = shown.map(number => number.replace('-', '−'));
  return el('td', null, ['score', 'difference'].includes(column.type) ? el('b', null, value) : value, low && el('small', null, `[${low}, ${high}]`));
}

function gridOf(table, plotted, replot) {
  const { columns, rows } = table;
  const plot = plotted >= 0 && plotOf(table, plotted);
  const choices = columns.filter(column => plottable(table, column)).length;
  const plotPlace = columns.findIndex(column => column.type !== 'text');
  const withPlot = (cells, added) => added ? cells.toSpliced(plotPlace, 0, added) : cells;
  const continues = r => r > 0 && columns[0].name !== 'run' && rows[r].cells[0].text === rows[r - 1].cells[0].text;
  const grouped = rows.some((_, r) => continues(r));

  const headings = columns.map((column, i) => el(column.type === 'text' ? 'th.text' : 'th', { scope: 'col' },
    choices > 1 && plottable(table, column) ? el('button', { title: 'Chart this column', ariaPressed: i === plotted, onclick: () => replot(i) }, column.name) : column.name));
  const lines = rows.map((row, r) => {
    const cells = row.cells.map((cell, i) => i === 0 && continues(r) ? el('td', { ariaLabel: cell.text }) : cellOf(cell, columns[i], table.shown[r][i]));
    const kind = row.run ? runClass(row.run - 1) : table.kind === 'leaderboard' ? 'published' : '';
    const divider = kind === 'published' && rows[r - 1]?.run && el('tr', null, el('th.text.divider', { colSpan: columns.length + 1 }, 'Published, not measured here'));
    return [divider, el(`tr.${kind}.${continues(r) ? 'continued' : ''}`, null, withPlot(cells, plot && plot.marks(row.cells)))];
  });
  return el(`table.${grouped ? 'grouped' : ''}.${choices > 2 ? 'stacked' : ''}`, null, el('thead', null, el('tr', null, withPlot(headings, plot?.axis))), el('tbody', null, lines));
}

function download(name, text) {
  const link = el('a', { download: name, href: URL.createObjectURL(new Blob([text], { type: 'text/plain' })) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// tableSection shows tables of one kind, one at a time.
function tableSection(tables) {
  const { kind, title } = tables[0];
  const exports = el('div.exports', { role: 'group', ariaLabel: 'Download this table' });
  const grid = el('div.scroll', { tabIndex: 0, role: 'group', ariaLabel: title }), notes = el('div');
  const parts = tabs(tables.map(table => table.part), chosen => {
    const table = tables[chosen];
    const replot = column => fill(grid, gridOf(table, column, replot)).querySelector('[aria-pressed=true]').focus();
    fill(grid, table.rows && gridOf(table, table.columns.findIndex(column => plottable(table, column)), replot));
    fill(notes, table.notes?.map(note));
    fill(exports, table.rows && table.exports.map(file => el('button', { onclick: () => download(file.name, file.text) }, file.format)));
  });
  const content = [el('div.heading', null, el('h2', null, title), parts, exports), grid, notes];
  const folded = ['metrics', 'settings', 'departures'].includes(kind);
  return el('section', { id: kind }, folded ? el('details', null, el('summary', null, title), content) : content);
}
