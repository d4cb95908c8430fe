package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"framewise/internal/testmodel"
)

// expectCapped is expect for the real program, with 1 GiB of memory and 20 s of processor time.
func (w *workspace) expectCapped(status int, line string, texts ...string) {
	w.Helper()
	caps := "ulimit -t 20; ulimit -d 1048576; "
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		caps = "" // the detector needs many times both
	}
	program, err := os.Executable()
	w.must(err)
	command := exec.Command("sh", "-c", caps+`exec "$0" `+line, program)
	command.Env = append(os.Environ(), "GOMAXPROCS=2", "OPENAI_API_KEY=")
	output, _ := command.CombinedOutput()
	if got := command.ProcessState.ExitCode(); got != status || len(output) > 1<<13 {
		w.Fatalf("%s: status %d, want %d, and %d bytes of output\n%.3000s", line, got, status, len(output), output)
	}
	for _, text := range texts {
		if !bytes.Contains(output, []byte(text)) {
			w.Errorf("%s: no %q in\n%s", line, text, output)
		}
	}
}

func (w *workspace) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// writeSparse writes a large file that takes no space.
func (w *workspace) writeSparse(name, start string, size int64) {
	w.write(name, start)
	w.must(os.Truncate(name, size))
}

func questionWith(fields string) string {
	return `{"id":"q1","video":"a.mp4","question":"Colour?",` + fields + "}\n"
}

const (
	mebibyte = 1 << 20
	dryRun   = " --model model --dry-run"
)

func TestLimitsOnTables(t *testing.T) {
	w := newWorkspace(t)
	long := strings.Repeat("0,", 20*mebibyte)
	for name, c := range map[string]struct{ content, want string }{
		"row.jsonl":    {questionRows + questionWith(`"x":[`+long+`0]`), ":5: the row is longer than the limit of 8 MiB"},
		"row.json":     {"[\n" + questionWith(`"x":[`+long+`0]`) + "]", ":2: the row is longer than the limit of 8 MiB"},
		"row.csv":      {"id,video,question\n" + long, ":2: the row is longer than the limit of 8 MiB"},
		"name.csv":     {"id,video,question," + strings.Repeat("x", mebibyte) + strings.Repeat("\n1,a,b,c", 100000), " has a column whose name is longer than the limit"},
		"deep.jsonl":   {questionWith(`"x":` + strings.Repeat("[", mebibyte)), ":1: the row that starts here is not valid JSON: invalid character '[' exceeded max depth"},
		"option.jsonl": {questionWith(`"answer":"A","options":["a","` + strings.Repeat("b ", 10000) + `"]`), ":1: an option is longer than the limit of 16 KiB"},
		// Each quotation mark here opens a string that never ends.
		"quotes.jsonl": {questionWith(`"answer":"A","options":"` + strings.Repeat(`\\\"'a'`, 100000) + `"`), `:1: "options" must be a list`},
	} {
		w.write(name, c.content)
		w.expectCapped(exitError, "run "+name+dryRun, name+c.want)
	}
	w.writeSparse("huge.jsonl", questionRows, 1<<30+1)
	w.expectCapped(exitError, "run huge.jsonl"+dryRun, "huge.jsonl is larger than the limit of 1024 MiB")
	w.writeSparse("video.jsonl", "", 1<<30)
	w.expectCapped(exitError, "run video.jsonl"+dryRun, "video.jsonl:1: not UTF-8 text")
	w.expectCapped(exitError, "run /dev/zero"+dryRun, "not UTF-8 text")

	w.write("long.jsonl", `{"id":"q1","response":"`+strings.Repeat("B", 4*mebibyte+1)+`"}`)
	w.expectCapped(exitError, "score q.jsonl --predictions long.jsonl", "long.jsonl:1: the reply has 4194305 bytes; the limit is 4 MiB")
	w.write("long.jsonl", `{"id":"q1","response":"`+strings.Repeat("a ", 2*mebibyte-5)+`Answer: B"}`)
	w.expectCapped(0, "score q.jsonl --predictions long.jsonl --json", `"graded": 1`)
}

func TestLimitsOnParquet(t *testing.T) {
	type row struct {
		ID       int    `parquet:"id"`
		Video    string `parquet:"video"`
		Question string `parquet:"question,dict,zstd"`
	}
	w, rows, question := newWorkspace(t), make([]row, 20000), strings.Repeat("?", 1<<16)
	for i := range rows {
		rows[i] = row{i, "a.mp4", question}
	}
	w.must(parquet.WriteFile("packed.parquet", rows))
	w.expectCapped(exitError, "run packed.parquet"+dryRun, "packed.parquet unpacks to more than 128 MiB")

	// In Thrift's compact form, this footer says that the schema has 2^31-1 elements.
	footer := "\x15\x02\x19\xfc\xff\xff\xff\xff\x07"
	w.write("claim.parquet", "PAR1"+footer+string(binary.LittleEndian.AppendUint32(nil, uint32(len(footer))))+"PAR1")
	w.expectCapped(exitError, "run claim.parquet"+dryRun, "claim.parquet is damaged or too large")
}

func TestLimitsOnAQuestionsFiles(t *testing.T) {
	w, dot := newWorkspace(t), image.NewGray(image.Rect(0, 0, 1, 1))
	var wide, scanned bytes.Buffer
	w.must(png.Encode(&wide, dot))
	header := wide.Bytes()[12:33] // its name, the width and height, five bytes more and a checksum
	binary.BigEndian.PutUint64(header[4:], 60000<<32|60000)
	binary.BigEndian.PutUint32(header[17:], crc32.ChecksumIEEE(header[:17]))
	w.write("wide.png", wide.String())
	w.must(jpeg.Encode(&scanned, dot, nil))
	w.write("scans.jpg", scanned.String()+strings.Repeat("\xff\xda", 1000))
	w.writeSparse("heavy.png", wide.String(), 1<<31)
	w.writeSparse("heavy.srt", "1\n", 16*mebibyte+1)
	w.write("line.srt", strings.Replace(twoCues, "seen", strings.Repeat("x", 1<<16), 1))
	w.write("wide.y4m", "YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n")
	for _, c := range []struct{ field, want string }{
		{`"image":"wide.png"`, "wide.png: a frame size of 60000x60000 is out of range"},
		{`"image":"scans.jpg"`, "scans.jpg has more than the limit of 1000 progressive scans"},
		{`"image":"heavy.png"`, "heavy.png is not an image file of at most 256 MiB"},
		{`"subtitles":"heavy.srt"`, "heavy.srt is larger than the limit of 16 MiB"},
		{`"subtitles":"line.srt"`, "line.srt: a line is longer than the limit of 64 KiB"},
		{`"video":"wide.y4m"`, "16000x16000 is out of range"},
	} {
		w.write("one.jsonl", questionWith(c.field))
		w.expectCapped(exitSomeFailed, "run one.jsonl"+dryRun, c.want)
	}
	w.expectCapped(exitError, "run one.jsonl --prompt heavy.srt"+dryRun, "limit of 16 MiB")
	w.expectCapped(exitUsage, "run q.jsonl --frames 16385"+dryRun, "16384")
}

func TestLimitsOnCheckpoints(t *testing.T) {
	w := newWorkspace(t)
	const endless = "the chat template in tiny/chat_template.jinja: it loops or recurses past the limit"
	for _, c := range []struct {
		file  string
		patch any
		size  int64
		want  string
	}{
		{"config.json", "{", 1 << 31, "config.json has 2147483648 bytes; the limit is 16 MiB"},
		{"config.json", `{"x":` + strings.Repeat("[", mebibyte), 0, "config.json: invalid character '[' exceeded max depth"},
		{"config.json", map[string]any{"num_hidden_layers": 1 << 30}, 0, "num_hidden_layers is 1073741824, not from 1 to 4096"},
		{"tokenizer.json", "{", 1 << 31, "tokenizer.json has 2147483648 bytes; the limit is 128 MiB"},
		{"tokenizer.json", map[string]any{"model": map[string]any{"vocab": map[string]any{"far": 1 << 30}}}, 0, "outside 0 to 4194303"},
		{"tokenizer_config.json", map[string]any{"pad_token": strings.Repeat("x", 8*mebibyte)}, 0, "has 8388608 bytes; the limit is 1024"},
		{"model.safetensors", "\x00\x00\x00\x05\x00\x00\x00\x00{", 1 << 27, "model.safetensors: its header has 83886080 bytes; the limit is 16 MiB"},
		{"chat_template.jinja", strings.Repeat("x", mebibyte), 0, "the limit is 256 KiB"},
		{"chat_template.jinja", "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", 0, endless},
		{"chat_template.jinja", "{{ " + strings.Repeat("(", 200000) + " }}", 0, endless},
		{"chat_template.jinja", "{{ 'x' * 100000000000 }}", 0, endless},
		{"chat_template.jinja", "{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}", 0, endless},
		{"chat_template.jinja", "{{ 'x' * 10000000 }}", 0, "into 10000000 bytes"},
	} {
		w.must(os.RemoveAll("tiny"))
		w.must(testmodel.Write("tiny", "llama"))
		if w.must(testmodel.Patch("tiny", c.file, c.patch)); c.size > 0 {
			w.must(os.Truncate("tiny/"+c.file, c.size))
		}
		w.expectCapped(exitError, "ask a.mp4 Why --frames 0 --device cpu --model tiny", c.want)
	}
}

func TestLimitsOnReplies(t *testing.T) {
	w := newWorkspace(t)
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		_, err := io.WriteString(reply, `{"choices":[{"message":{"content":"`+strings.Repeat("B", 5*mebibyte))
		for err == nil && strings.HasPrefix(r.URL.Path, "/endless") {
			_, err = io.WriteString(reply, strings.Repeat("B", mebibyte))
		}
		fmt.Fprint(reply, `"}}]}`)
	}))
	defer server.Close()
	ask := "ask a.mp4 Why --frames 0 --model openai:m --base-url " + server.URL
	w.expectCapped(exitError, ask+"/long", "the reply has 5242880 bytes; the limit is 4 MiB")
	w.expectCapped(exitError, ask+"/endless", "the server sent more than the limit of 64 MiB")

	w.expect(0, runLine)
	w.must(os.Truncate("out/records.jsonl", 1<<32))
	w.expectCapped(exitError, "score out", "records.jsonl:5: the line is longer than the limit of 128 MiB")
}
