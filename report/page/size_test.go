package page

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/systeminfo"
	"github.com/chromedp/chromedp"

	"framewise/bench"
)

// largeRuns has 64 frames for each video, a summary of 10 kB, and replies of about 3 kB. The text is of made-up
// words, which compress less than prose, and the sheets are of noise.
func largeRuns(t testing.TB, runs, videos, questions, sheetSide int) (dirs []string) {
	random := rand.New(rand.NewPCG(1, 2))
	words, zipf := make([]string, 20_000), rand.NewZipf(random, 1.1, 2, 19_999)
	for i := range words {
		for range 2 + random.IntN(7) {
			words[i] += string(rune('a' + random.IntN(26)))
		}
	}
	prose := func(size int) string {
		var text strings.Builder
		for text.Len() < size {
			text.WriteString(words[zipf.Uint64()] + " ")
		}
		return text.String()
	}
	noise := image.NewGray(image.Rect(0, 0, sheetSide, sheetSide))
	for i := range noise.Pix {
		noise.Pix[i] = byte(100 + random.IntN(40))
	}
	var sheet bytes.Buffer
	must(0, jpeg.Encode(&sheet, noise, nil))
	root, items := t.TempDir(), make([]bench.Item, questions)
	summaries, clips := make([]string, videos), make([]object, videos)
	for v := range videos {
		times, duration := make([]float64, 64), 3000+3000*random.Float64()
		for i := range times {
			times[i] = float64(int(duration*(float64(i)+0.5)/64*1000)) / 1000
		}
		name := store(root, "thumbnails", "jpg", fmt.Append(sheet.Bytes(), v))
		summaries[v], clips[v] = prose(10_000), object{"duration": duration, "times": times, "size": []int{224, 224}, "source_size": []int{640, 360}, "thumbnails": name}
	}
	for i := range items {
		items[i] = bench.Item{
			ID: fmt.Sprint("q", i), Video: fmt.Sprint(i%videos, ".mp4"), Task: bench.Choice, Question: prose(150), Options: []string{prose(50), prose(50), prose(50), prose(50)},
			Answer: "A", Summary: summaries[i%videos], Steps: []string{prose(200) + "[00:12:05->00:12:40]", prose(200)}, Tags: map[string]string{"type": words[i%7]},
		}
	}
	instructions := prose(700)
	for r := range runs {
		dirs = append(dirs, writeRun(filepath.Join(root, fmt.Sprint("run", r)), items, nil, func(i int, item bench.Item) object {
			return object{
				"response": prose(1000+random.IntN(4000)) + "\nAnswer: " + string("AAB"[random.IntN(3)]), "clip": clips[i%videos],
				"prompt": []object{{"type": "clip"}, {"type": "text", "text": instructions + item.Question + strings.Join(item.Options, "\n")}, {"type": "summary"}},
			}
		}))
		must(0, os.Symlink(filepath.Join(root, "thumbnails"), filepath.Join(dirs[r], "thumbnails")))
	}
	return dirs
}

func TestPageKeepsToItsSizeAndSaysHow(t *testing.T) {
	dirs := largeRuns(t, 2, 20, 160, 256)
	if _, omissions := writePage(t, 10e6, dirs...); omissions != nil {
		t.Errorf("with room for everything: %q", omissions)
	}
	const size = 450_000
	path, omissions := writePage(t, size, dirs...)
	if got := must(os.Stat(path)).Size(); got > size || got < 0.9*size || len(omissions) != 2 {
		t.Fatalf("%d bytes, and %q", got, omissions)
	}
	b := newTab(t)
	b.do(chromedp.Navigate("file://" + path))
	b.expect(`texts('.omissions')`, strings.Join(omissions, ""))
	b.expect(`/left out of this report[^]*Answer: [AB]$/.test($('.detail pre').textContent)`, "true")

	// The list grows as it is scrolled, and a question without its pictures takes them from the run folder.
	b.expect(`($('.list').scrollTop = 1e6, $$('.list button').length)`, "160")
	b.expect(`$('.detail input') ? 'found' : $('.list [aria-current=true]').nextSibling.click()`, "found")
	b.do(chromedp.SetUploadFiles(chromedp.CSS(".detail input"), []string{filepath.Join(dirs[0], "..", "thumbnails")}, chromedp.NodeReady))
	b.expect(`$$('#frames canvas').length`, "64")
}

// cpuSeconds is the time that the browser's living processes have used.
func (b *tab) cpuSeconds() (total float64) {
	for _, process := range must(chromedp.CallBrowser(b.ctx, systeminfo.GetProcessInfo, cdp.Empty{})).ProcessInfo {
		total += process.CPUTime
	}
	return total
}

// BenchmarkLargePage times from navigation until the whole file is read and its first question is drawn.
func BenchmarkLargePage(b *testing.B) {
	dirs := largeRuns(b, 6, 960, 8000, 1024)
	for _, runs := range []int{1, 6} {
		b.Run(fmt.Sprint(runs, " runs"), func(b *testing.B) {
			began := time.Now()
			path, omissions := writePage(b, 48e6, dirs[:runs]...)
			writing := time.Since(began)
			b.Log(omissions)
			tab := newTab(b)
			tab.do(chromedp.Navigate("about:blank"))
			before := tab.cpuSeconds()
			for b.Loop() {
				tab.do(chromedp.Navigate("file://" + path))
				tab.expect(`$('.detail pre') && new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve, 0, 'drawn')))`, "drawn")
			}
			b.ReportMetric((tab.cpuSeconds()-before)/float64(b.N), "browser-cpu-s/op")
			began = time.Now()
			tab.expect(`($('#filter-text').value = 'no such text', $('#filter-text').dispatchEvent(new Event('input', {bubbles: true})))`, "true")
			tab.expect(`texts('#tally')`, "0 of 8,000")
			b.ReportMetric(time.Since(began).Seconds(), "s/first-search")
			b.ReportMetric(writing.Seconds(), "s/writing")
			b.ReportMetric(float64(must(os.Stat(path)).Size())/1e6, "MB")
		})
	}
}
