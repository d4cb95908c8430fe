const sectionNames = { leaderboard: 'Leaderboard', differences: 'Differences', breakdown: 'Breakdown', evidence: 'Evidence', time: 'Time', settings: 'Settings', questions: 'Questions' };

function showBoard(place, board) {
  const videos = new Set(board.questions.map(question => question.video)).size;
  const sections = [...Map.groupBy(board.tables, table => table.kind).values()].map(tableSection);
  sections.push(questionSection(board));
  fill(place, el('h1', null, board.title),
    el('p.muted', null, [plural(board.runs.length, 'run'), plural(board.questions.length, 'question'), plural(videos, 'video')].join(' · ')), sections);
  fill(document.querySelector('nav'), sections.map(({ id }) => sectionNames[id] && el('a', { href: `#${id}` }, sectionNames[id])));
  document.title = `${board.title} · Framewise`;
}

const main = document.querySelector('main');

document.getElementById('theme').onclick = () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = dark ? 'light' : 'dark';
};

addEventListener('unhandledrejection', ({ reason }) => main.prepend(el('section', { role: 'alert' }, `Part of this report could not be shown. ${reason}`)));

fill(main);
unpack('index').then(boards => {
  const place = el('div');
  const chooser = tabs(boards.map(board => board.title), chosen => showBoard(place, boards[chosen]));
  fill(main, boards.length > 1 && el('div', { id: 'boards' }, chooser), place);
});
