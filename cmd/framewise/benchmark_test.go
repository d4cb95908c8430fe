package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"

	"framewise/internal/testvideo"
	"framewise/media"
	"framewise/models"
	"framewise/run"
)

const (
	fourOptions = `"options":{"A":"w","B":"x","C":"y","D":"z"}`
	omniShared  = `"video_id":"v","reference_image":"references/r.png","question":{"text":"The dog?","text_image":"This one?"}`
	twoCues     = "1\n00:00:00,400 --> 00:00:00,600\n<font color=\"white\">seen</font>\n\n2\n00:00:00,900 --> 00:00:01,000\nunseen\n"
)

func vrbenchRow(video string) string {
	var questions []string
	for i, kind := range []string{"Event Attribution", "Event Prediction", "Counting Porblems", "Event Summarization"} {
		questions = append(questions, fmt.Sprintf(`"qa%d":{"question":"Why?",%s,"answer":"%c","original_answer":"Because.","reasoning_type":%q,"reasoning_process":{"10":"Last.","9":"First."}}`,
			i+1, fourOptions, "BBBC"[i], kind))
	}
	return `{"video_id":"` + video + `","video_path":"VRBench/videos/v001/` + video + `.mp4","video_summary":"The plot.","mcq":{` + strings.Join(questions, ",") + "}}\n"
}

// published has a small folder for each benchmark, in its authors' layout. An empty file is a video.
var published = map[string]string{
	"vrbench/VRBench_eval.jsonl": vrbenchRow("a_1") + vrbenchRow("-b"), "vrbench/v001_360p/a_1.mp4": "", "vrbench/v001_360p/-b.mp4": "",

	"omnicompass/videos.jsonl": `{"video_id":"v","video_path":"videos/v.mp4","duration_seconds":2.04,"domain":"Pets"}`, "omnicompass/videos/v.mp4": "",
	"omnicompass/questions.jsonl": `{"question_id":"t","track":"VL","task":"TG",` + omniShared + `,"ground_truth":{"start_time":0,"end_time":2}}
{"question_id":"s","track":"VL","task":"SG",` + omniShared + `,"given_interval":[0,1],"ground_truth":{"start_bbox":[0,0,500,500],"end_bbox":[0,0,500,1000]}}
{"question_id":"q","track":"VL","task":"QA","qa_type":"Count",` + omniShared + `,` + fourOptions + `,"ground_truth":{"answer":"B"}}
{"question_id":"heard","track":"AV","task":"QA",` + omniShared + `,` + fourOptions + `,"ground_truth":{"answer":"A"}}`,

	"video-mme/data/-x.MP4": "", "video-mme/data/y.mkv": "", "video-mme/subtitle/-x.srt": twoCues,

	"longvideobench/lvb_val.json": `[{"id":"k_0","video_path":"k.mp4","subtitle_path":"k_en.json","question":"What?","candidates":["a cup","a hat"],"correct_choice":1,
"question_category":"S2O","duration_group":15,"duration":2,"starting_timestamp_for_subtitles":10}]`, "longvideobench/videos/k.mp4": "",
	"longvideobench/subtitles/k_en.json": `[{"start":"00:00:01.000","end":"00:00:02.000","line":"earlier"},{"timestamp":[10.6,10.8],"text":"between"}]`,

	"charades-sta/charades_sta_test.txt": "ZZ9QX 0.0 2.0##person sits.\r\nZZ9QX 1 2##person sits.\r\n", "charades-sta/Charades_v1_480/ZZ9QX.mp4": "",

	"v-star/V_STaR_test.json": `[{"vid":"44","domain":"Animals","fps":25,"width":96,"height":64,"frame_count":50,"question":"What?","answer":"a stick","temporal_question":"When?",
"timestamps":[0,2],"spatial_question":"Where?","spatial_question_2":"Where?","bboxes":[{"timestamp":0,"xmin":0,"ymin":0,"xmax":48,"ymax":32},{"1_25":{"xmin":0,"ymin":0,"xmax":48,"ymax":64}}]}]`,
	"v-star/videos/Animals/44.mp4": "",

	"daily-omni/qa.json":                `[{"Question":"What sounds?","Choice":["A. A bell","B. A dog"],"Answer":"B","video_id":"q1","Type":"Inference","video_duration":"30s"}]`,
	"daily-omni/Videos/q1/q1_video.mp4": "",

	"omnivideobench/data.json": `[{"video":"video_7","video_type":"Vlog","questions":[{"question":"Why?","options":["A.A horn","B.A shout"],"correct_option":"B"},
{"question":"Why?","options":["A:Rain","B Wind","A.Sun","B.Snow"],"correct_option":"D"}]}]`, "omnivideobench/videos/video_7.mp4": "",
}

// benchWorkspace has the published folders, and a model that answers in the form asked for and notes its prompts.
type benchWorkspace struct {
	*workspace
	mu      sync.Mutex
	prompts map[string]string
}

func newBenchWorkspace(t *testing.T) *benchWorkspace {
	w := &benchWorkspace{workspace: newWorkspace(t), prompts: map[string]string{}}
	for name, content := range published {
		if content == "" {
			content = w.read("a.mp4")
		}
		w.write(name, content)
	}
	type mmeRow struct {
		File     string   `parquet:"videoID"`
		ID       string   `parquet:"question_id"`
		Duration string   `parquet:"duration"`
		Question string   `parquet:"question"`
		Options  []string `parquet:"options,list"`
		Answer   string   `parquet:"answer"`
	}
	const table = "video-mme/videomme/test-00000-of-00001.parquet"
	w.write(table, "")
	if err := parquet.WriteFile(table, []mmeRow{{"-x", "001-1", "short", "How many?", []string{"A. 1.", "B. 2."}, "B"}, {"y", "002-1", "long", "Who?", []string{"A. Al", "B. Bo"}, "A"}}); err != nil {
		t.Fatal(err)
	}
	w.write("omnicompass/references/r.png", "")
	testvideo.FFmpeg(t, "-y", "-i", "a.mp4", "-frames:v", "1", "omnicompass/references/r.png")
	w.write("judge/weights", "text")
	w.reply = w.answer
	return w
}

func (w *benchWorkspace) answer(_ context.Context, r models.Request) (models.Response, error) {
	prompt := ""
	for _, part := range r.Parts {
		if prompt += part.Text; part.Clip != nil {
			prompt += fmt.Sprintf("[%d frames]", len(part.Clip.Frames))
		} else if part.Image != nil {
			prompt += "[image]"
		}
	}
	id, text := r.ID, "She leaves the house.\n<Answer> [B]"
	switch has := func(text string) bool { return strings.Contains(prompt, text) }; {
	case r.Choices != nil:
		return models.Response{Text: r.Choices[2], LogProbs: []float64{-3, -2, -1, -4}}, nil
	case has("<reply>"):
		id, text = "judging "+id, "<step_matching>2</step_matching><relevance>0</relevance><logical_consistency>10</logical_consistency>"+
			"<factual_accuracy>5</factual_accuracy><clarity>5</clarity><score>2</score>"
	case has("start_bbox"):
		text = `{"start_time": 0, "start_bbox": [0,0,500,500], "end_time": 1, "end_bbox": [0,0,500,500]}`
	case has("<second>"):
		text = `{"0": [0,0,500,500], "1": [0,0,500,500]}`
	case has("start_time") && has("[image]"):
		text = "0.5 - 2 s"
	case has("start_time"):
		text = "0 - 1 s"
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.prompts[id] = prompt
	return models.Response{Text: text}, nil
}

// expectMetrics checks the last command's, where a negative value is one that must be absent.
func (w *benchWorkspace) expectMetrics(want map[string]float64) {
	w.Helper()
	for name, value := range want {
		if got, ok := w.result().Metrics[name]; ok != (value >= 0) || ok && math.Abs(got.Value-value) > 0.01 {
			w.Errorf("%s is %+v, want %v", name, got, value)
		}
	}
}

// expectPrompt checks that a prompt has the pieces in their order, and none of those that start with "!".
func (w *benchWorkspace) expectPrompt(id string, pieces ...string) {
	w.Helper()
	rest := w.prompts[id]
	for _, piece := range pieces {
		unwanted, forbidden := strings.CutPrefix(piece, "!")
		found := !strings.Contains(w.prompts[id], unwanted)
		if !forbidden {
			_, rest, found = strings.Cut(rest, piece)
		}
		if !found {
			w.Errorf("%s: %q fails in\n%s", id, piece, w.prompts[id])
		}
	}
}

func benchLine(name, flags string) string {
	return fmt.Sprintf("run %s --data %[1]s --model model --frames 2 --json %s", name, flags)
}

func TestEveryBenchmarkRunsMergesAndExports(t *testing.T) {
	w := newBenchWorkspace(t)
	for _, c := range []struct {
		name, options, judge string
		metrics              map[string]float64
	}{
		// The judge's marks come to 5.8 where the answer is unique and 9 where it is not.
		{"vrbench", "", "--judge judge", map[string]float64{"accuracy": 75, "reasoning": 74, "overall": 74.5, "reasoning.all_types": 37, "overall.all_types": 56}},
		{"omnicompass", "", "", map[string]float64{"tg.text": 50, "tg.text_image": 75, "tg.cs": 25, "sg.cs": 75, "qa.cs": 100, "overall.cs": 66.67, "overall.text": 75, "tg.only_text": 0}},
		{"video-mme", "--subtitles on", "", map[string]float64{"accuracy": 50}},
		{"longvideobench", "", "", map[string]float64{"accuracy": 100}},
		{"charades-sta", "", "", map[string]float64{"miou": 25, "r@0.5": 50, "r@0.7": 0}},
		{"v-star", "", "--judge judge", map[string]float64{"what": 100, "when2": 50, "where1": 75, "where1.ap@0.7": 50, "mam": 75, "mlgm": -1, "joint1.what+when+where": 100}},
		{"daily-omni", "--video-only", "", map[string]float64{"accuracy": 100}},
		{"omnivideobench", "--video-only", "", map[string]float64{"accuracy": 50}},
	} {
		out := "runs/" + c.name
		for _, shard := range []string{"1", "2"} {
			w.expect(0, benchLine(c.name, c.options+" "+c.judge+" --shard "+shard+"/2 --out "+out+shard))
		}
		w.expect(0, "merge --json --out "+out+" "+out+"1 "+out+"2", `"complete": true`, `"departures"`)
		w.expectMetrics(c.metrics)
		loads := w.loads
		if w.expect(0, benchLine(c.name, c.options+" "+c.judge+" --out "+out)); w.loads != loads {
			t.Errorf("%s: a finished run loaded a model", c.name)
		}
		w.expect(0, "score "+out+" --export "+out+"/export")
		w.expect(exitError, "score "+out+" --export "+out+"/export", "exists")
		files, _ := filepath.Glob(out + "/export/*")
		w.expect(0, fmt.Sprintf("score %s --data %[1]s --predictions %s --out %s-imported --json %s %s", c.name, files[len(files)-1], out, c.options, c.judge), `"missing": 0`)
		w.expectMetrics(c.metrics)
	}
	w.expectPrompt("q::text_image", "[2 frames][image]", "2 seconds", "This one?", "B. x")
	w.expectPrompt("s::text", "The dog?", "!image", "!500")
	w.expectPrompt("001-1", "[2 frames]", "\nseen\n", "How many?", "B. 2.", "!unseen", "!font")
	w.expectPrompt("002-1", "Who?", "!subtitles")
	w.expectPrompt("k_0", "[1 frames]between\n[1 frames]What?", "!earlier")
	w.expectPrompt("0.when2", "[0, 0, 500, 1000]")
	w.expectPrompt("0.where2", "2 boxes", "!0, 1")
	w.expectPrompt("video_7_1", "B. Wind\nC. Sun")
}

func TestVRBench(t *testing.T) {
	w := newBenchWorkspace(t)
	w.expect(0, "run vrbench --data vrbench --model model --out out", "frames is 32; the authors use 16", "224x224", "wait for a judge: 4", "read differently: 8")
	w.expectPrompt("a_1_qa1", "[32 frames]", "<Answer>", "Question: Why?\nOptions:\nA: w", "The plot.")
	if stored := w.read("out/records.jsonl") + w.read("out/items.jsonl"); strings.Contains(stored, "The plot.") {
		t.Error("a summary is stored more than once")
	}
	w.expect(0, "score out --disagreements", "a_1_qa1  B        E")

	w.reply = func(ctx context.Context, r models.Request) (models.Response, error) {
		if strings.HasSuffix(r.ID, "qa2") {
			return models.Response{Text: "<logical_consistency>9</logical_consistency>"}, nil
		}
		return w.answer(ctx, r)
	}
	w.expect(exitSomeFailed, "score out --judge judge --json", `"complete": false`, "no <factual_accuracy> mark")
	w.expectMetrics(map[string]float64{"reasoning": 58, "reasoning.all_types": 29})
	w.expect(exitError, "score out --judge judge --judge-max-tokens 9", "max_tokens was")
	w.reply = w.answer
	w.expect(0, "score out --judge judge --json")
	w.expectMetrics(map[string]float64{"reasoning": 74})
	w.expectPrompt("judging a_1_qa2", "The plot.", "Why?", "She leaves", "<Step 1> First.\n<Step 2> Last.", "Because.", "!frames]")
	w.expectPrompt("judging a_1_qa1", "step_matching", "!The plot.")
	if tries := strings.Count(w.read("out/judgements.jsonl"), "\n"); tries != 6 {
		t.Errorf("%d tries at 4 judgements, of which 2 failed once", tries)
	}
	w.write("judge/weights", "another")
	w.expect(exitError, "score out --judge judge", "revision was")

	w.expect(0, "run vrbench --data vrbench --model model --out release --protocol release --judge judge --json", `"careful_metrics"`)
	w.expectMetrics(map[string]float64{"accuracy": 0, "reasoning": 27, "overall": 13.5})
	if manifest := w.read("release/manifest.json"); !strings.Contains(manifest, `"frames": "16"`) || !strings.Contains(manifest, `"temperature": "1"`) {
		t.Error(manifest)
	}
	w.expect(0, benchLine("vrbench", "--frames 0 --out text"), "the summary is on")
	w.expect(exitError, benchLine("vrbench", "--frames 0 --out text --summary off"), "summary was")
	w.expect(0, benchLine("vrbench", "--summary off --out off"))
	w.expectPrompt("a_1_qa1", "!summary", "!plot")
	w.expect(0, benchLine("vrbench", "--answer likelihood --out likely"))
	if w.expectMetrics(map[string]float64{"accuracy": 25}); strings.Count(w.read("likely/records.jsonl"), `"log_probs":[-3,-2,-1,-4]`) != 8 {
		t.Error(w.read("likely/records.jsonl"))
	}
}

func TestMergingKeepsLaterJudgements(t *testing.T) {
	w := newBenchWorkspace(t)
	w.expect(0, benchLine("vrbench", "--shard 1/2 --out s1 --judge judge"))
	w.expect(0, benchLine("vrbench", "--shard 2/2 --out s2"))
	w.expect(0, "merge s1 s2 --out all", "INCOMPLETE", "2 graded, 0 failed, 2 missing")
	w.expect(0, "score all --judge judge")
	w.expect(0, "merge s1 s2 --out all", "4 graded, 0 failed, 0 missing")
	w.expect(0, "score s2 --judge model")
	w.expect(exitError, "merge s1 s2 --out other", "judged under different settings")
}

func TestBenchmarkOptions(t *testing.T) {
	w := newBenchWorkspace(t)
	w.expect(0, benchLine("omnicompass", "--tasks TG,qa --setting text --out part"), `"graded": 2`)
	w.expectMetrics(map[string]float64{"tg.text": 50, "tg.cs": -1, "overall.text": -1})
	w.expect(exitError, benchLine("omnicompass", "--track av --out av"), "cannot hear")
	w.expect(0, benchLine("omnicompass", "--track av --video-only --out av"), "VIDEO ONLY", `"graded": 2`)
	w.expect(exitError, benchLine("daily-omni", "--out deaf"), "--video-only")
	for line, cause := range map[string]string{
		"run vrbench --model model --out x": "needs --data", "run nothing --data vrbench --model model --out x": "unknown benchmark",
		benchLine("vrbench", "--out x --track VL"): "does not apply", benchLine("vrbench", "--out x --summary yes"): "one of: on off",
		benchLine("longvideobench", "--out x --frames-as video"): "--frames-as images", benchLine("charades-sta", "--out x --answer likelihood"): "multiple-choice",
		benchLine("charades-sta", "--out x --judge judge"): "leave out --judge", benchLine("vrbench", "--out x --judge openai:m"): "needs --judge-base-url",
		"score part --summary off": "its own settings",
	} {
		w.expect(exitUsage, line, cause)
	}
	w.expect(exitError, "run vrbench --data daily-omni --model model --out x", "has no VRBench_eval.jsonl")
	w.expect(exitError, "run video-mme --data daily-omni/qa.json --model model --out x", "qa.json:1: the row lacks")

	w.write("omnicompass/references/r.png", "damaged")
	w.expect(exitSomeFailed, benchLine("omnicompass", "--out damaged"), "r.png is not a JPEG", `"failed": 3`)
	_ = os.RemoveAll("video-mme/subtitle")
	w.expect(exitError, benchLine("video-mme", "--subtitles on --out x"), "none of the subtitles")
	w.write("vrbench/copy/a_1.mp4", w.read("a.mp4"))
	w.expect(exitSomeFailed, benchLine("vrbench", "--out twice"), "could be a_1.mp4")
}

func TestOwnPrompts(t *testing.T) {
	w := newBenchWorkspace(t)
	w.write("one.txt", "\ufeffMine: {question} {\"start_time\": 0}\r\n")
	w.expect(0, benchLine("charades-sta", "--prompt one.txt --out c"), "given with --prompt")
	w.expect(exitError, benchLine("charades-sta", "--out c"), "prompt.temporal was")
	w.expectPrompt("ZZ9QX_0", `]Mine: person sits. {"start_time": 0}`, "!\r")
	w.expect(exitError, benchLine("omnicompass", "--prompt one.txt --out o"), "several tasks")
	w.write("p/qa.txt", "Both {question} {options}")
	w.write("p/qa.text_image.txt", "Image {question} {options}")
	w.expect(0, benchLine("omnicompass", "--prompt p --out o"))
	w.expectPrompt("q::text", "Both")
	w.expectPrompt("q::text_image", "Image")
	for text, cause := range map[string]string{"{question}": "lacks {options}", "{question} {options} {answer}": "unknown placeholder {answer}"} {
		w.write("p/qa.txt", text)
		w.expect(exitError, benchLine("omnicompass", "--prompt p --out x"), cause)
	}
	w.write("j/judge.unique.txt", "Mine <reply>{response}")
	w.expect(0, benchLine("vrbench", "--prompt j --judge judge --out v"))
	w.expectPrompt("judging a_1_qa1", "Mine <reply>She")
}

func TestEveryTaskOfAQuestionFile(t *testing.T) {
	w := newBenchWorkspace(t)
	w.write("s.srt", twoCues)
	w.write("q.csv", `id,video,question,answer,span,boxes,image,subtitles,tags.kind
when,a.mp4,When?,,"[0, 2]",,,s.srt,x
where,a.mp4,Where?,,"[0, 1]","[[0,0,1000,1000],[0,0,1000,1000]]",omnicompass/references/r.png,,x
why,b.mp4,Why?,A dog.,,,,,y
`)
	w.expect(0, "run q.csv --model model --frames 2 --json --out out --judge judge", `"graded": 3`)
	w.expectMetrics(map[string]float64{"miou": 50, "r@0.3": 100, "box_iou": 25, "judged": 100, "accuracy": -1})
	w.expectPrompt("when", "[0.4 - 0.6 s] seen", "unseen", "When?")
	w.expectPrompt("where", "[image]", "Where?", "0 to 1000")
	w.write("s.srt", twoCues+"more\n")
	w.expect(exitError, "run q.csv --model model --frames 2 --out out", "subtitles of when had")
	// The same reply is far outside the frames of a model that answers in their pixels.
	w.write("model/weights", "pixels")
	w.expect(0, "run q.csv --model model --frames 2 --json --out pixels")
	w.expectPrompt("where", "0 to 32")
	w.expectMetrics(map[string]float64{"box_iou": 100 * 32 * 32 / 500.0 / 500})
	w.expect(0, "score q.csv --predictions pixels/records.jsonl --json")
	w.expectMetrics(map[string]float64{"box_iou": 100 * 32 * 32 / 500.0 / 500})
}

func TestSampleLogsOfLmmsEval(t *testing.T) {
	w := newBenchWorkspace(t)
	question, _ := json.Marshal(`{"question_id":"q"}`)
	for name, c := range map[string]struct{ metric, row string }{
		"video-mme":      {"accuracy", `"filtered_resps":["A"],"videomme_perception_score":{"question_id":"002-1"}`},
		"longvideobench": {"accuracy", `"filtered_resps":"B","lvb_acc":{"id":"k_0"},"submission":{"k_0":"B"}`},
		"vrbench":        {"accuracy", `"filtered_resps":[["C"]],"vrbench_accuracy":{"question_id":"-b_qa4"}`},
		"omnicompass":    {"qa.text", `"filtered_resps":"B","cs":{"doc":{"setting":"text","question_json":` + string(question) + `}}`},
		"charades-sta":   {"miou", `"filtered_resps":"1 - 2","charades_sta_mIOU":{"ZZ9QX.mp4>>>person sits.>>>[1.001, 2.0]":"1 - 2"}`},
		"daily-omni":     {"accuracy", `"filtered_resps":"B","target":"B"`},
	} {
		w.write("log.jsonl", `{"doc_id":0,`+c.row+"}")
		w.expect(0, fmt.Sprintf("score %s --data %[1]s --predictions log.jsonl --json", name))
		w.expectMetrics(map[string]float64{c.metric: 100})
	}
	w.write("log.jsonl", `{"doc_id":0,"filtered_resps":"B","target":"A"}`)
	w.expect(exitError, "score daily-omni --data daily-omni --predictions log.jsonl", "is not the answer of question 0")
}

func TestFrameSizeRules(t *testing.T) {
	for text, want := range map[string]string{"model": "1920x800", "224x224": "224x224", "640": "640x267", "4000": "1920x800"} {
		var rule sizeRule
		err := rule.UnmarshalText([]byte(text))
		format, _ := run.Picking{Size: run.SizeRule(rule)}.Spec(asTold{}).Format(media.Size{Width: 1920, Height: 800}, 1)
		if err != nil || format.String() != want {
			t.Errorf("%s: %v, %+v", text, err, rule)
		}
	}
}

type asTold struct{}

func (asTold) FrameFormat(source media.Size, _ int, _ models.Framing) (media.Format, error) {
	return media.Format{Size: source}, nil
}
