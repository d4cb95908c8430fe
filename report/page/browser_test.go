package page

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"framewise/internal/testenv"
)

// A tab is headless Chromium, which fails its test at any console message, exception or request beyond the page itself.
type tab struct {
	testing.TB
	ctx context.Context
}

func newTab(t testing.TB) *tab {
	program, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Require(t, "chromium on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.WindowSize(1280, 900), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(stop)
	var guard sync.Mutex
	var faults []string
	ctx, closeBrowser := chromedp.NewContext(ctx, chromedp.WithAllocatorOptions(options...), chromedp.WithListener(func(event any) {
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if strings.HasSuffix(e.Request.URL, "/report.html") {
				return
			}
		case *runtime.EventExceptionThrown, *runtime.EventConsoleAPICalled, *log.EventEntryAdded:
		default:
			return
		}
		guard.Lock()
		defer guard.Unlock()
		faults = append(faults, fmt.Sprintf("%T %s", event, must(json.Marshal(event))))
	}))
	t.Cleanup(func() {
		closeBrowser()
		guard.Lock()
		defer guard.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	return &tab{t, ctx}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

const helpers = `const $ = query => document.querySelector(query), $$ = query => [...document.querySelectorAll(query)];
	const texts = query => $$(query).map(node => node.textContent).join('|');`

func (b *tab) eval(expression string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string]("(async () => {"+helpers+"return String(await ("+expression+"))})()", chromedp.EvalAwaitPromise))
}

// expect waits for an expression to have a value, since the page unpacks what it shows.
func (b *tab) expect(expression, want string) {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		got, err := b.eval(expression)
		if err == nil && got == want {
			return
		} else if time.Now().After(deadline) {
			b.Fatalf("%s is %q (%v), want %q", expression, got, err, want)
		}
	}
}

// filter sets the controls, as outcome, run, tag and text.
func (b *tab) filter(outcome, run, tag, text string) {
	b.Helper()
	values := must(json.Marshal(object{"outcome": outcome, "run": run, "tag": tag, "text": text}))
	b.expect(fmt.Sprintf(`(Object.entries(%s).forEach(([id, value]) => { $('#filter-' + id).value = value }),
		$('#filter-text').dispatchEvent(new Event('input', {bubbles: true})))`, values), "true")
	b.expect(`texts('#tally').includes(' of ')`, "true")
}

func TestPageInChromium(t *testing.T) {
	b := newTab(t)
	path, _ := writePage(t, 1e6, twoRuns(t)...)
	b.do(chromedp.Navigate("file://" + path))

	// 8 and 6 of 12 are right.
	b.expect(`texts('#leaderboard tbody td:first-child')`, formula+"|first")
	b.expect(`texts('#leaderboard tbody .plot + td b')`, "66.7|50.0")
	b.expect(`$$('#leaderboard tbody tr').map(row => {
		const [dot, whisker] = ['.dot', '.whisker'].map(mark => row.querySelector(mark).getBoundingClientRect());
		return whisker.left < dot.left && dot.right < whisker.right })`, "true,true")
	b.expect(`texts('#differences tbody b') + ' ' + texts('#differences tbody td:nth-last-child(-n+2)')`, "+16.7 4|3")
	b.expect(`texts('#resources tbody td')`, "all 2 variants|"+hostile+"|93.0|7.0|0.0")

	for _, c := range [][5]string{
		{"wrong", "0", "", "", "c6|c7|c8|c9|c10|c11"},
		{"wrong", "1", "", "", "c4|c5|c10|c11|span"},
		{"wrong", "", `["half","odd"]`, "", "c5|c7|c9|c11"},
		{"unparsed", "", "", "", "c11"},
		{"changed", "", "", "", "c4|c5|c6|c7|c8|c9|c11|span"},
		{"lost", "", "", "", "c4|c5|span"},
		{"seen", "", "", "", "span"},
		{"all", "", "", "NUMBER 1", "c1|c10|c11"},
		{"all", "", "", "c3 in run 1.", "c3"},
		{"all", "0", "", "c3 in run 1.", ""},
		{"all", "", "", "[50, 75]", "span"},
	} {
		b.filter(c[0], c[1], c[2], c[3])
		b.expect(`texts('.list .id')`, c[4])
	}

	b.expect(`texts('.detail pre')`, "Thinking of span in run 0.|[20, 40]|A transcript.|Asked: When?")
	b.expect(`$$('.track i:not(.tick)').map(bar => bar.style.left + '+' + bar.style.width)`, "20%+20%,20%+20%,50%+25%")
	const greys = `.map(canvas => 10 * Math.round(canvas.getContext('2d').getImageData(16, 16, 1, 1).data[0] / 10))`
	b.expect(`$$('#frames canvas')`+greys, "0,50,100,150,200")
	b.expect(`texts('#frames .truth') + ', ' + Math.round($('#frames canvas').clientWidth / $('#frames canvas').clientHeight)`, "30 s, 2")
	b.do(chromedp.Click(chromedp.CSS(".answers tr:last-child button")))
	b.expect(`texts('.detail pre').startsWith('Thinking of span in run 1.|[50, 75]')`, "true")

	b.filter("all", "", "", "Where")
	b.expect(`$$('.boxed canvas')`+greys, "50,150")
	b.expect(`$$('.boxed figure:first-child i').map(({style}) => [style.left, style.top, style.width, style.height].join(' '))`, "10% 20% 40% 50%,20% 20% 30% 50%")

	b.filter("all", "", "", "")
	b.do(chromedp.Focus(chromedp.CSS("#filter-text")), chromedp.KeyEvent(kb.Tab+kb.ArrowDown+kb.ArrowDown))
	b.expect(`texts('.detail h3') + texts('.options li:last-child')`, "Which van is number 2?B"+hostile)

	b.filter("all", "", "", "</script><img src=x onerror=\"window.ran=1\"><script>window.ran=1</script><!--.mp4")
	b.expect(`texts('.detail h3') + texts('.list .id')`, hostile+hostile)
	b.expect(`texts('.detail .chips .chip')`, strings.Join([]string{hostile, hostile + ".mp4", hostile + ": " + formula, "__proto__: x"}, "|"))
	b.expect(`$$('.detail pre').slice(1, 3).map(node => node.textContent).join('|')`, hostile+"|Close enough. <score>3</score>"+hostile)
	b.expect(`[window.ran, $$('img, [onclick], main script').length]`, ",0")

	b.expect(`new Promise(resolve => {
		const create = URL.createObjectURL;
		HTMLAnchorElement.prototype.click = () => {};
		URL.createObjectURL = blob => (resolve(blob.text()), create(blob));
		$('#leaderboard .exports button').click();
	}).then(text => text.split('\n')[1].split(',').slice(0, 4))`, `questions.jsonl,leaderboard,"'=1+1 <b onclick=""window.ran=1"">",66.66666667`)

	const background = `getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] > 128`
	b.expect(background, "true")
	b.do(chromedp.Click(chromedp.CSS("#theme")), chromedp.EmulateViewport(360, 700))
	b.expect(background, "false")
	b.expect(`document.documentElement.scrollWidth <= innerWidth`, "true")
}
