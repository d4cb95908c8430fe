package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding/unicode"

	"framewise/internal/testenv"
	"framewise/models"
)

const choiceRow = `{"id":"7","video":"a.mp4","question":"Colour?","options":["red","blue"],"answer":"B","tags":{"level":"2"}}`

var choiceItem = Item{ID: "7", Video: "a.mp4", Task: Choice, Question: "Colour?", Options: []string{"red", "blue"}, Answer: "B", Tags: map[string]string{"level": "2"}}

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows.jsonl")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// readQuestions also returns the notes.
func readQuestions(path string) ([]Item, []string, error) {
	p, _ := Choose("", nil)
	items, err := p.Load(path)
	return items, p.Notes, err
}

func readPredictions(path string, items []Item) (map[string]Reply, []string, error) {
	p, _ := Choose("", nil)
	replies, err := p.ReadPredictions(path, items)
	return replies, p.Notes, err
}

func edited(old, replacement string) string { return strings.Replace(choiceRow, old, replacement, 1) }

func TestSpellingsOfOneQuestion(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(choiceRow + "\r\n")
	for _, content := range []string{
		choiceRow, wide, "\r" + choiceRow + "\r\r", "\ufeff\r\n" + choiceRow + "\r\n \r\n",
		edited(`"7"`, `7`), edited(`"2"`, `2`), edited(`"video":"a`, `"Video":"./a`),
		edited(`"B"`, `" b "`), edited(`"B"`, `"(B)"`), edited(`"B"`, `"Blue"`), edited(`"B"`, `"B. blue"`),
		edited(`["red","blue"]`, `["A. red","(B) blue"]`), edited(`["red","blue"]`, `{"B":"blue","A":"red"}`),
		"[\n" + choiceRow + "\n]", strings.ReplaceAll(choiceRow, ",", ",\n  "), edited(`["red","blue"]`, `"['red', \"blue\"]"`),
		edited(`{`, `{"span":null,"boxes":[],"image":"",`),
	} {
		items, ignored, err := readQuestions(write(t, content))
		if diff := cmp.Diff([]Item{choiceItem}, items); err != nil || diff != "" || ignored != nil {
			t.Errorf("%q: %v, ignored %v\n%s", content, err, ignored, diff)
		}
	}
}

func TestBadRowsNameTheirLine(t *testing.T) {
	for row, cause := range map[string]string{
		choiceRow[:40]:                            "JSON Lines",
		"[" + choiceRow + "]":                     "not a JSON object",
		edited("Colour", "Caf\xe9"):               "UTF-8",
		edited(`"7"`, `"first"`):                  `"first" is already used on line 1`,
		edited(`"id":"7",`, ``):                   `"id" is missing`,
		edited(`"id":"7"`, `"id":"7","ID":"8"`):   "twice",
		edited(`"a.mp4"`, `["a.mp4"]`):            `"video" must be text`,
		edited(`"Colour?"`, `" "`):                `"question" is missing`,
		edited(`"B"`, `"C"`):                      "from A to B",
		edited(`"B"`, `"A. blue"`):                "from A to B",
		edited(`"B"`, `1`):                        "from 0 or from 1",
		edited(`"B"`, `null`):                     `needs an "answer"`,
		edited(`"red",`, ``):                      "2 to 26",
		edited(`"red"`, `null`):                   "option A is empty",
		edited(`["red","blue"]`, `"red, blue"`):   "must be a list",
		edited(`["red","blue"]`, `{"A":1,"C":2}`): `the key "C"`,
		edited(`"options"`, `"choices"`):          `"choices"`,
		edited(`{"level":"2"}`, `["x"]`):          `"tags" must be an object`,
		edited(`{`, `{"span":[1],`):               `"span" must be`,
		edited(`{`, `{"boxes":[[1,2,3,4]],`):      `"boxes" need a "span"`,
	} {
		path := write(t, edited(`"7"`, `"first"`)+"\r\r\n"+row)
		if _, _, err := readQuestions(path); err == nil || !strings.HasPrefix(err.Error(), path+":3: ") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want line 3 and %s", row, err, cause)
		}
	}
}

func TestTables(t *testing.T) {
	const plain = "id,video,question,A,B,answer,tags.level\n7,a.mp4,Colour?,red,blue,B,2\n"
	for _, content := range []string{
		plain, "\ufeffMy questions\r\n\r\n" + strings.ReplaceAll(plain, ",", ";") + ";;;\r\n", strings.ReplaceAll(plain, ",", "\t"),
		",ID,Video,Question,Options,Answer,Tags,span\n0,7,a.mp4,Colour?,\"['red', 'blue']\",blue,{'level': 2},\n",
	} {
		path := filepath.Join(t.TempDir(), "q.CSV")
		_ = os.WriteFile(path, []byte(content), 0o600)
		if items, _, err := readQuestions(path); err != nil || !cmp.Equal(items, []Item{choiceItem}) {
			t.Errorf("%q: %v, %+v", content, err, items)
		}
	}
	type row struct {
		ID       int               `parquet:"id"`
		Video    string            `parquet:"video"`
		Question string            `parquet:"question"`
		Options  []string          `parquet:"options,list"`
		Answer   string            `parquet:"answer"`
		Span     []float64         `parquet:"span,list"`
		Tags     map[string]string `parquet:"tags"`
	}
	path := filepath.Join(t.TempDir(), "q.parquet")
	if err := parquet.WriteFile(path, []row{{7, "a.mp4", "Colour?", choiceItem.Options, "B", nil, choiceItem.Tags}}); err != nil {
		t.Fatal(err)
	}
	if items, _, err := readQuestions(path); err != nil || !cmp.Equal(items, []Item{choiceItem}) {
		t.Errorf("%v, %+v", err, items)
	}
	_ = os.Truncate(path, 200)
	if _, _, err := readQuestions(path); err == nil || !strings.HasPrefix(err.Error(), path) {
		t.Errorf("a cut-off file gave %v", err)
	}
}

func TestPrompts(t *testing.T) {
	p, _ := Choose("", nil)
	items, err := p.Load(write(t, edited("Colour?", "{options}?")+`
{"id":"open","video":"a.mp4","question":"Why?","answer":"A dog.","source":"web"}
{"id":"free","video":"a.mp4","question":"Describe it.\n"}
{"id":"when","video":"a.mp4","question":"When?","span":["0:12",15.5]}
{"id":"where","video":"a.mp4","question":"Where?","span":[12,15.5],"boxes":[[1,2,33,44],[5,6,77,88]]}`))
	if err != nil || len(p.Notes) != 1 || !strings.Contains(p.Notes[0], `"source"`) || items[3].Span != items[4].Span {
		t.Fatal(err, p.Notes, items)
	}
	templates, _, _ := p.Templates(items, "")
	var got []string
	for i := range items {
		request := p.NewPrompter(templates, "", "").Request(&items[i], models.Part{}, models.Info{}, &Attachments{})
		got = append(got, string(items[i].Task), request.Parts[0].Text)
	}
	want := []string{"choice", "{options}?\nA. red\nB. blue\nReply with the letter of the correct option only.", "open", "Why?", "unscored", "Describe it.\n"}
	if diff := cmp.Diff(want, got[:6]); diff != "" {
		t.Error(diff)
	}
	if got[6] != "temporal" || strings.Contains(got[7], "15.5") || got[8] != "spatial" || !strings.Contains(got[9], "15.5") || strings.Contains(got[9], "33") {
		t.Errorf("a prompt lacks its span, or gives its answer away: %q", got[6:])
	}
}

func TestLimitTakesWholeVideos(t *testing.T) {
	var items []Item
	for i := range 60 {
		items = append(items, Item{ID: fmt.Sprint(i), Video: fmt.Sprint(i % 20)})
	}
	few, more := Limit(items, 3, 1), Limit(items, 5, 1)
	if len(few) != 9 || len(ByVideo(few)) != 3 || !cmp.Equal(Limit(more, 3, 1), few) {
		t.Errorf("3 videos: %v\n5 videos: %v", few, more)
	}
	if cmp.Equal(Limit(items, 3, 2), few) || !cmp.Equal(Limit(items, 99, 1), items) {
		t.Error("the seed is ignored, or a large limit drops items")
	}
}

func TestPredictions(t *testing.T) {
	items := []Item{{ID: "7"}, {ID: "8"}, {ID: "9"}}
	got, unknown, err := readPredictions(write(t, `{"id":7,"response":"B","stop":"cut_off","in_reasoning":true}
{"id":"8","response":null}
{"id":"9","response":""}
{"id":"other","response":"A"}`), items)
	if err != nil || !strings.Contains(fmt.Sprint(unknown), "other") || got["8"].Err == nil || got["9"].Err != nil ||
		!cmp.Equal(got["7"].Response, models.Response{ID: "7", Text: "B", Stop: models.CutOff, InReasoning: true}) {
		t.Errorf("got %v, %v, %v", got, unknown, err)
	}
	for content, cause := range map[string]string{
		``:                          "no predictions",
		`{"id":"7","answer":"B"}`:   `:1: "response" is missing`,
		`{"id":"x","response":"B"}`: "no id belongs",
		"{\"id\":7,\"response\":\"A\"}\n{\"id\":\"7\",\"response\":\"B\"}": ":2: the id",
	} {
		if _, _, err := readPredictions(write(t, content), items); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %s", content, err, cause)
		}
	}
}

func TestExampleNamesRealVideos(t *testing.T) {
	items, _, err := readQuestions(testenv.Root("examples", "questions.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	videos := testenv.Shared(t, "videos")
	for _, item := range items {
		if _, err := os.Stat(filepath.Join(videos, item.Video)); err != nil {
			t.Error(err)
		}
	}
}

func FuzzFiles(f *testing.F) {
	f.Add(choiceRow)
	f.Add(edited(`["red","blue"]`, `{"a":"A. 1","b":true}`))
	f.Add(`{"id":7,"response":"B"}`)
	f.Fuzz(func(t *testing.T, content string) {
		path := write(t, content)
		_, _, predictionErr := readPredictions(path, []Item{choiceItem})
		items, _, questionErr := readQuestions(path)
		for _, err := range []error{predictionErr, questionErr} {
			if err != nil && !strings.HasPrefix(err.Error(), path) {
				t.Fatalf("the error does not name the file: %v", err)
			}
		}
		for _, item := range items {
			if item.Task == Choice && item.Scorer().Score(models.Response{Text: item.Answer}).Value != 1 {
				t.Fatalf("the right letter does not score: %+v", item)
			}
		}
	})
}
