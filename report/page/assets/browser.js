const pageSize = 100;

// A result is one run's outcome of a question: {status, right, seen, changed}, or null if the run does not have it.
const isWrong = result => result?.right === false;
const isUnread = result => ['unparsed', 'cut_off'].includes(result?.status);
const replied = result => result && !['failed', 'missing'].includes(result.status);

function verdictOf(result) {
  if (!result) return { tone: 'other', sign: ' ', word: 'not in this run' };
  const status = result.status.replace('_', ' ');
  if (result.status === 'graded') return result.right ? { tone: 'right', sign: '✓', word: 'right' } : { tone: 'wrong', sign: '✕', word: 'wrong' };
  if (result.status === 'failed') return { tone: 'wrong', sign: '!', word: status };
  return isWrong(result) || isUnread(result) ? { tone: 'unread', sign: '?', word: status } : { tone: 'other', sign: '·', word: status };
}

// Each test takes a run's result and its question. With no run chosen, a question passes if any run does.
const outcomes = [
  { id: 'all', name: 'All', test: Boolean },
  { id: 'wrong', name: 'Wrong', test: isWrong },
  { id: 'right', name: 'Right', test: result => result?.right },
  { id: 'unparsed', name: 'Unparsed or cut off', test: isUnread },
  { id: 'failed', name: 'Failed, refused or missing', test: result => ['failed', 'refused', 'missing'].includes(result?.status) },
  { id: 'changed', name: 'Changed between runs', paired: true, test: (result, q) => result?.changed || result === q.results.find(replied) && q.results.some(other => other?.changed) },
  { id: 'gained', name: 'Gained on the first run', paired: true, test: (result, q) => result?.right && isWrong(q.results[0]) },
  { id: 'lost', name: 'Lost from the first run', paired: true, test: (result, q) => isWrong(result) && q.results[0]?.right },
  { id: 'unseen', name: 'Wrong, evidence not seen', timed: true, test: result => isWrong(result) && result.seen === false },
  { id: 'seen', name: 'Wrong, evidence seen', timed: true, test: result => isWrong(result) && result.seen },
];

const chunks = new Map();

function chunkOf(question) {
  if (!chunks.has(question.chunk)) chunks.set(question.chunk, unpack(`chunk-${question.chunk}`));
  return chunks.get(question.chunk);
}

function labelled(name, control) {
  return el('label', null, name, control);
}

const menu = (id, entries) => el('select', { id }, entries.map(([value, name]) => el('option', { value }, name)));

function filtersOf(board) {
  const tagValues = new Map();
  for (const [name, value] of board.questions.flatMap(question => Object.entries(question.tags ?? {}))) {
    tagValues.set(name, (tagValues.get(name) ?? new Set()).add(value));
  }
  const several = board.runs.length > 1, timed = board.questions.some(question => question.results.some(result => result?.seen !== undefined));
  const tag = menu('filter-tag', [['', 'Any']]);
  for (const [name, values] of tagValues) {
    tag.append(el('optgroup', { label: name }, [...values].sort().map(value => el('option', { value: JSON.stringify([name, value]) }, value))));
  }
  const controls = {
    outcome: menu('filter-outcome', outcomes.filter(outcome => (several || !outcome.paired) && (timed || !outcome.timed)).map(({ id, name }) => [id, name])),
    run: menu('filter-run', [['', 'Any run'], ...board.runs.entries()]),
    tag,
    pictures: menu('filter-pictures', [['', 'With or without'], ['with', 'In this file']]),
    text: el('input', { id: 'filter-text', type: 'search', placeholder: 'Id, video, question, options or reply' }),
  };
  const somePictures = board.questions.some(question => question.pictured) && board.questions.some(question => !question.pictured);
  const bar = el('div.filters', { role: 'search' }, labelled('Outcome', controls.outcome), several && labelled('In', controls.run),
    tagValues.size > 0 && labelled('Tag', tag), somePictures && labelled('Pictures', controls.pictures), labelled('Text', controls.text));
  return { controls, bar };
}

// search returns the questions that pass the filters, or nothing if it became stale while it unpacked replies.
async function search(board, controls, stale) {
  const { test } = outcomes.find(outcome => outcome.id === controls.outcome.value);
  const ofRun = list => controls.run.value === '' ? list : [list[controls.run.value]];
  const tag = controls.tag.value && JSON.parse(controls.tag.value);
  const candidates = board.questions.filter(question => ofRun(question.results).some(result => test(result, question)) &&
    (!tag || question.tags?.[tag[0]] === tag[1]) && (!controls.pictures.value || question.pictured));
  const words = controls.text.value.trim();
  if (!words) return candidates;
  const pattern = new RegExp(words.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'iu'), found = [];
  for (const question of candidates) {
    const chunk = await chunkOf(question), { item, answers } = chunk.questions[question.place];
    if (stale()) return null;
    const replies = ofRun(answers).flatMap(answer => answer ? [answer.reply, answer.reasoning] : []).map(place => chunk.texts[place ?? 0]);
    if ([item.id, item.video, item.question, ...item.options ?? [], ...replies].some(text => pattern.test(text))) found.push(question);
  }
  return found;
}

function questionSection(board) {
  const { controls, bar } = filtersOf(board);
  const tally = el('span.muted', { id: 'tally', role: 'status' }), list = el('div.list'), detail = el('div.detail');
  let found = [], current, searches = 0;

  function open(button, question) {
    for (const other of list.querySelectorAll('[aria-current=true]')) Object.assign(other, { ariaCurrent: false, tabIndex: -1 });
    Object.assign(button, { ariaCurrent: true, tabIndex: 0 });
    current = question;
    const { test } = outcomes.find(outcome => outcome.id === controls.outcome.value);
    const run = controls.run.value === '' ? question.results.findIndex(result => test(result, question)) : Number(controls.run.value);
    showQuestion(detail, board, question, Math.max(0, run));
  }

  function entry(question) {
    const marks = question.results.map(verdictOf).map(({ tone, sign, word }, run) => el(`span.${tone}`, { title: `${board.runs[run]}: ${word}` }, sign));
    const button = el('button', { tabIndex: -1, onclick: () => current !== question && open(button, question), onfocus: () => button.click() },
      el('span.first', null, el('span.id', null, question.id), el('span.marks', null, marks)), el('span.asks', null, question.question));
    return button;
  }

  const extend = () => list.append(...found.slice(list.children.length, list.children.length + pageSize).map(entry));
  list.onscroll = () => list.scrollHeight - list.scrollTop < 3 * list.clientHeight && extend();
  list.onkeydown = event => {
    const next = { ArrowDown: event.target.nextSibling, ArrowUp: event.target.previousSibling, Home: list.firstChild }[event.key];
    if (next !== undefined) event.preventDefault();
    next?.focus();
  };

  async function refresh() {
    const mine = ++searches;
    tally.textContent = 'Searching…';
    const matches = await search(board, controls, () => mine !== searches);
    if (mine !== searches) return;
    found = matches;
    tally.textContent = `${count(found.length)} of ${count(board.questions.length)}`;
    fill(list);
    extend();
    list.scrollTop = 0;
    if (found.length) open(list.firstChild, found[0]);
    else showQuestion(detail);
  }
  bar.oninput = refresh;
  refresh();
  return el('section', { id: 'questions' }, el('div.heading', null, el('h2', null, 'Questions'), tally), bar,
    board.notes && el('div.omissions', null, board.notes.map(note)), el('div.browser', null, list, detail));
}
