// Sheets that the reader has opened from a run folder, by file name. They are named by content, so any folder will do.
const openedSheets = new Map();

async function sheetOf(name) {
  const blob = name && (openedSheets.get(name.split('/').at(-1)) ?? await embedded(name));
  return blob && createImageBitmap(blob).catch(() => null);
}

function clock(seconds) {
  const tenths = Math.round(Math.abs(seconds) * 10), hours = Math.floor(tenths / 36_000), minutes = Math.floor(tenths / 600) % 60;
  const rest = String(tenths % 600 / 10).replace(/^\d(?!\d)/, '0$&');
  return `${seconds < 0 ? '−' : ''}${hours ? `${hours}:${String(minutes).padStart(2, '0')}` : minutes}:${rest}`;
}

const inSeconds = time => `${Number(time.toFixed(2))} s`;
const spanText = span => `${Number(span[0].toFixed(2))} to ${inSeconds(span[1])}`;
const inside = (time, spans) => spans.some(([start, end]) => start <= time && time <= end);
const block = text => el('pre', { tabIndex: 0 }, text || el('span.muted', null, '(empty)'));
const titled = (title, ...content) => [el('h4', null, title), content];
const folded = (title, ...content) => el('details', null, el('summary', null, title), content);

// cut copies one picture out of a sheet, whose columns are the square root of its count, rounded up.
function cut(sheet, index, total) {
  const columns = Math.ceil(Math.sqrt(total)), width = sheet.width / columns, height = sheet.height / Math.ceil(total / columns);
  const canvas = el('canvas', { width, height, role: 'img', ariaLabel: `Picture ${index + 1} of ${total}` });
  canvas.getContext('2d').drawImage(sheet, index % columns * width, Math.floor(index / columns) * height, width, height, 0, 0, width, height);
  return canvas;
}

const shapeOf = (clip, item) => [clip?.source_size, item?.size, [16, 9]].find(size => size?.[0] && size[1]);

function picture(shape, ...layers) {
  return el('div.picture', { style: { aspectRatio: `${shape[0]} / ${shape[1]}` } }, layers);
}

function truthOf(item, read) {
  const options = item.options?.map((option, i) => {
    const letter = String.fromCharCode(65 + i), right = letter === item.answer;
    return el(right ? 'li.right' : 'li', null, el('b', null, letter), option,
      right && el('span.chip.right', null, 'true'), letter === read && el(item.answer && !right ? 'span.chip.wrong' : 'span.chip.other', null, 'chosen'));
  });
  const reference = options ? !item.options.includes(item.reference) && item.reference : item.answer;
  return [options && el('ul.options', null, options), reference && el('p', null, el('span.muted', null, 'Reference: '), reference),
    item.task === 'temporal' && el('p', null, el('span.muted', null, 'True span: '), spanText(item.span ?? [0, 0]))];
}

function answersOf(board, question, answers, chosen, choose) {
  const judged = answers.some(answer => answer?.judged !== undefined), timed = question.results.some(result => result?.seen !== undefined);
  const headings = ['run', 'outcome', 'read as', timed && 'evidence'].map(name => name && el('th.text', null, name));
  const lines = question.results.map((result, run) => {
    const { tone, word } = verdictOf(result);
    return result && el(`tr.${runClass(run)}`, null,
      el('td.text', null, el('span', null, el('button.swatch', { ariaPressed: run === chosen, onclick: () => choose(run) }, board.runs[run]))),
      el('td.text', null, el(`span.chip.${tone}`, null, word)), el('td.text', null, el('span', null, answers[run].read)),
      timed && el('td.text', null, { true: 'seen', false: 'not seen' }[result.seen]),
      el('td', null, result.right !== undefined && (100 * answers[run].value).toFixed(0)), judged && el('td', null, answers[run].judged !== undefined && (100 * answers[run].judged).toFixed(0)));
  });
  return el('div.scroll.answers', null, el('table', null, el('thead', null, el('tr', null, headings, el('th', null, 'score'), judged && el('th', null, 'judge'))), el('tbody', null, lines)));
}

function timelineOf(board, { item, evidence, answers }, clip) {
  const predicted = answers.flatMap((answer, run) => answer?.span ? [{ run, span: answer.span }] : []);
  if (!evidence && !predicted.length) return null;
  // A wild prediction may stretch the axis only so far.
  const known = Math.max(clip?.duration ?? item.duration ?? 0, ...(evidence ?? []).flat());
  const end = Math.max(known, ...predicted.map(({ span }) => Math.min(span[1], 2 * known || Infinity))) || 1;
  const share = time => Math.min(1, Math.max(0, time / end));
  const bar = span => el('i', { title: spanText(span), style: { left: percent(share(span[0])), width: percent(share(span[1]) - share(span[0])) } });
  const row = (name, kind, marks) => [el('span', { title: name }, name), el(`div.track.${kind}`, null, marks)];
  return titled('Timeline', el('div.timeline', null,
    clip?.times && row('frames', '', clip.times.map(time => el(inside(time, evidence ?? []) ? 'i.tick.truth' : 'i.tick', { title: inSeconds(time), style: { left: percent(share(time)) } }))),
    evidence && row(item.task === 'temporal' ? 'true span' : 'evidence', 'truth', evidence.map(bar)),
    predicted.map(({ run, span }) => row(board.runs[run], runClass(run), bar(span))),
    row('', 'axis', roundTicks(0, end).filter(tick => tick <= end).map(tick => el('span', { style: { left: percent(share(tick)) } }, inSeconds(tick))))));
}

// boxesOf draws each true box, and the run's own, on the nearest frame that the model was shown.
function boxesOf(item, answer, run, clip, sheet) {
  const outline = (box, kind) => box && el(`i.${kind}`, {
    title: box.map(Math.round).join(', '),
    style: { left: percent(box[0] / 1000), top: percent(box[1] / 1000), width: percent((box[2] - box[0]) / 1000), height: percent((box[3] - box[1]) / 1000) },
  });
  const figures = item.boxes.map((box, i) => {
    const time = item.box_times?.[i] ?? (item.boxes.length === 2 ? item.span?.[i] : item.span && (item.span[0] + item.span[1]) / 2);
    const wanted = time ?? clip?.duration / 2;
    const nearest = clip?.times?.reduce((best, other, place) => Math.abs(other - wanted) < Math.abs(clip.times[best] - wanted) ? place : best, 0);
    return el('figure', null, picture(shapeOf(clip, item), sheet && cut(sheet, nearest, clip.times.length), outline(box, 'truth'), outline(answer.boxes?.[i], runClass(run))),
      el('figcaption', null, time === undefined ? 'Box' : `Box at ${inSeconds(time)}`, sheet && `, on the frame at ${inSeconds(clip.times[nearest])}`));
  });
  return titled('Boxes', el('div.frames.boxed', null, figures), note('The true box is solid, and the predicted one dashed. The frame is the nearest that the model was shown.'));
}

function sheetPicker(redraw) {
  const input = el('input', { type: 'file', webkitdirectory: true, hidden: true, onchange() {
    for (const file of input.files) openedSheets.set(file.name, file);
    redraw();
  } });
  return el('p.note', null, 'These pictures are not in this file. ', el('button', { onclick: () => input.click() }, 'Show them from the run folder…'), input);
}

const labelOf = (clip, index) => clip.labels?.[index] ? ` “${clip.labels[index].trim()}”` : '';

function framesOf(clip, evidence, sheet, redraw) {
  const shape = shapeOf(clip), [width, height] = clip.size;
  const squashed = Math.abs(width / height * shape[1] / shape[0] - 1) > 0.15;
  const title = `${plural(clip.times.length, 'frame')} at ${width}×${height}`;
  if (!sheet) {
    const told = clip.times.map((time, i) => inSeconds(time) + labelOf(clip, i));
    return titled(title, clip.thumbnails ? sheetPicker(redraw) : note('This run kept no pictures.'), note(told.join(', ')));
  }
  const figures = clip.times.map((time, i) => el(inside(time, evidence) ? 'figure.truth' : 'figure', null, picture(shape, cut(sheet, i, clip.times.length)),
    el('figcaption', null, inSeconds(time), clip.duration >= 120 && ` (${clock(time)})`, labelOf(clip, i), clip.substitutes?.includes(i) && ', for a damaged frame')));
  return titled(title, el(shape[0] < shape[1] ? 'div.frames.tall' : 'div.frames', { id: 'frames', tabIndex: 0, role: 'group', ariaLabel: 'Frames' }, figures),
    note([evidence.length && 'Outlined frames are inside the evidence.', clip.labels && 'Quoted text is the frame’s label; a model that merges frames in pairs gets one label for each pair, at its mean time.',
      squashed && `They are shown in the source’s shape, ${shape[0]}×${shape[1]}.`].filter(Boolean).join(' ')));
}

function promptOf(parts, texts, stills, clip) {
  return parts.map((part, i) => {
    const text = texts[part.text ?? 0];
    if (part.type === 'text') return text && block(text);
    if (text) return folded(`The video’s ${part.type === 'summary' ? 'summary' : 'text'}`, block(text));
    if (stills[i]) return Object.assign(cut(stills[i], 0, 1), { className: 'still' });
    const described = {
      clip: plural(part.frames ?? clip?.times?.length ?? 0, 'frame'),
      sound: `${inSeconds(part.seconds ?? 0)} of sound${part.of ? `, cut from ${inSeconds(part.of)}` : ''}`,
      image: 'An image that is not in this file',
      shared: 'A text that the run folder no longer has',
    };
    return el('div.part', null, described[part.type] ?? part.type);
  });
}

let shownLast;

async function showQuestion(pane, board, question, run, refocus) {
  const mine = shownLast = {};
  if (!question) return fill(pane, el('p.muted', null, 'No question passes these filters.'));
  const { texts, clips, questions } = await chunkOf(question), details = questions[question.place];
  const { item, evidence, answers } = details, answer = answers[run], clip = clips[answer.clip ?? 0];
  const [sheet, ...stills] = await Promise.all([clip, ...answer.prompt ?? []].map(holder => sheetOf(holder?.thumbnails)));
  if (mine !== shownLast) return;
  const whose = board.runs.length > 1 ? ` · ${board.runs[run]}` : '';
  const facts = [answer.prompt_tokens && `${count(answer.prompt_tokens)} prompt tokens`, answer.output_tokens && plural(answer.output_tokens, 'output token'),
    answer.stop && answer.stop !== 'finished' && answer.stop.replace('_', ' '), answer.other && `the other parser reads ${answer.other}`];
  fill(pane,
    el('div.chips', null, el('span.chip', null, item.id), el('span.chip', null, item.video), Object.entries(item.tags ?? {}).map(([name, value]) => el('span.chip', null, `${name}: ${value}`))),
    el('h3', null, item.question), truthOf(item, answer.read),
    answersOf(board, question, answers, run, other => showQuestion(pane, board, question, other, true)),
    ['temporal', 'spatial'].includes(item.task) && note('The score is the IoU, in percent. From 50 it counts as right.'),
    timelineOf(board, details, clip), item.boxes && boxesOf(item, answer, run, clip, sheet),
    clip?.times ? framesOf(clip, evidence ?? [], sheet, () => showQuestion(pane, board, question, run)) :
      replied(question.results[run]) && titled('Frames', note(answer.prompt ? 'The model got no frames.' : 'This reply was imported, without its frames or prompt.')),
    answer.error && titled('Failure', block(texts[answer.error])),
    answer.reasoning && titled('Reasoning', block(texts[answer.reasoning])),
    replied(question.results[run]) && titled(['Reply', el('span.name', null, whose)], block(texts[answer.reply ?? 0]), note(facts.filter(Boolean).join(' · '))),
    answer.verdict && titled('Judge', block(texts[answer.verdict])),
    item.steps && titled('Reference steps', block(item.steps.join('\n'))),
    answer.prompt && titled('Prompt', promptOf(answer.prompt, texts, stills, clip), note('The user turn, before the chat template.')));
  const frames = pane.querySelector('#frames');
  frames?.scrollTo(0, frames.querySelector('.truth')?.offsetTop ?? 0);
  if (refocus) pane.querySelector('.answers [aria-pressed=true]').focus({ preventScroll: true });
  [sheet, ...stills].forEach(bitmap => bitmap?.close?.());
}
