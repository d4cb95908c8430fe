package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"framewise/bench"
	"framewise/report"
	"framewise/report/table"
	"framewise/run"
	"framewise/score"
)

//go:embed assets
var assets embed.FS

// Opening is how a report starts, by which it can be told from other people's files.
const Opening = "<!doctype html>\n<!-- Written by framewise report. -->\n"

// textShare is the part of a page's size that text may take before it is shortened. Pictures get the rest.
const textShare = 0.8

// boardData is what the page knows of a board before it unpacks any chunk.
type boardData struct {
	Title     string         `json:"title"`
	Runs      []string       `json:"runs"`
	Tables    []tableData    `json:"tables"`
	Questions []*questionRow `json:"questions"`
	Notes     []string       `json:"notes,omitempty"`

	runs              []*runData
	pictured, leftOut int // videos
}

type runData struct {
	*entry
	details  map[string]*run.Details
	failures map[string]string
}

type tableData struct {
	*table.Table
	Shown   [][][]string `json:"shown"` // by row and column, the numbers as printed
	Exports []export     `json:"exports"`
}

type export struct {
	Format string `json:"format"`
	Name   string `json:"name"`
	Text   string `json:"text"`
}

// questionRow has what the list and its filters need.
type questionRow struct {
	ID       string            `json:"id"`
	Video    string            `json:"video"`
	Question string            `json:"question"`
	Tags     map[string]string `json:"tags,omitempty"`
	Results  []*result         `json:"results"`
	Pictured bool              `json:"pictured,omitempty"`
	Chunk    int               `json:"chunk"`
	Place    int               `json:"place"` // in the chunk
}

type result struct {
	Status  score.Status `json:"status"`
	Right   *bool        `json:"right,omitempty"`
	Seen    *bool        `json:"seen,omitempty"`
	Changed bool         `json:"changed,omitempty"` // from the first run that replied
}

// WriteHTML writes the page within a size in bytes, as far as leaving out pictures and the middles of long texts can
// achieve that. It returns what it left out, as the page states it.
func WriteHTML(w io.Writer, boards []*Board, size int) (omissions []string, err error) {
	var index []*boardData
	var videos []*video
	for _, b := range boards {
		data, err := b.data()
		if err != nil {
			return nil, err
		}
		index, videos = append(index, data), append(videos, b.videos(data)...)
	}
	chunks := chunksOf(videos)
	draft, err := head(index)
	if err != nil {
		return nil, err
	}
	// The index will gain notes, and marks for pictures.
	size -= len(draft) + len(draft)/20 + tagBytes*len(chunks) + 500*len(index)
	textSize := size
	if slices.ContainsFunc(videos, (*video).hasSheets) {
		textSize = int(textShare * float64(size))
	}
	used, err := packAll(chunks, textSize)
	if err != nil {
		return nil, err
	}
	sheets := choosePictures(videos, max(0, size-used))
	for _, data := range index {
		data.Notes = data.omissions(chunks)
		omissions = append(omissions, data.Notes...)
	}
	start, err := head(index)
	if err != nil {
		return nil, err
	}
	embedAs := func(id, data string) {
		fmt.Fprintf(w, "<script type=\"application/octet-stream\" id=\"%s\">%s</script>\n", id, data)
	}
	fmt.Fprint(w, start)
	for i, k := range chunks {
		embedAs(fmt.Sprint("chunk-", i), k.packed)
	}
	for _, s := range sheets {
		embedAs(s.name, base64.StdEncoding.EncodeToString(s.jpeg)) // a name that could be read is only a folder and a hash
	}
	_, err = fmt.Fprint(w, "</body>\n</html>\n")
	return omissions, err
}

// head is the page up to its chunks. All that comes from a run is in base64, so none of it can be taken for markup.
func head(index []*boardData) (string, error) {
	read := func(names ...string) (text string) {
		for _, name := range names {
			data, _ := assets.ReadFile("assets/" + name) // they are embedded
			text += strings.ReplaceAll(string(data), "\r", "")
		}
		return text
	}
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
	}
	script, style := read("shared.js", "tables.js", "browser.js", "question.js", "main.js"), read("page.css")
	packed, err := compress(index)
	return Opening + strings.NewReplacer("{script hash}", hash(script), "{style hash}", hash(style), "{script}", script, "{style}", style, "{index}", packed).Replace(read("page.html")), err
}

var notInFileNames = regexp.MustCompile(`[^A-Za-z0-9]+`)

func (b *Board) data() (*boardData, error) {
	data := &boardData{Title: b.Title, Questions: []*questionRow{}}
	for _, e := range b.entries {
		data.Runs, data.runs = append(data.Runs, e.name), append(data.runs, &runData{entry: e, failures: map[string]string{}})
	}
	for _, t := range b.Tables {
		shown := tableData{Table: t, Shown: make([][][]string, len(t.Rows))}
		for r, row := range t.Rows {
			for c, cell := range row.Cells {
				shown.Shown[r] = append(shown.Shown[r], cell.Shown(t.Columns[c].Type))
			}
		}
		name := strings.Trim(notInFileNames.ReplaceAllString(fmt.Sprintf("%s %.60s", t.Kind, t.Part), "-"), "-")
		for _, format := range table.Formats() {
			shown.Exports = append(shown.Exports, export{format.Name, name + format.Extension, format.Write([]*table.Table{t})})
		}
		data.Tables = append(data.Tables, shown)
	}
	return data, inParallel(data.runs, func(r *runData) (err error) {
		for _, failure := range slices.Concat(r.Failures, r.JudgeFailures) {
			r.failures[failure.ID] = failure.Error
		}
		r.details, err = r.Details()
		return err
	})
}

// videos lists the board's questions in its data, and returns them by video.
func (b *Board) videos(data *boardData) (videos []*video) {
	byName := map[string]*video{}
	for _, q := range b.questions {
		v := byName[q.Video]
		if v == nil {
			v = &video{board: data}
			byName[q.Video], videos = v, append(videos, v)
		}
		const listed = 200 // characters: the rest of a question is in its chunk
		row := &questionRow{ID: q.ID, Video: q.Video, Question: fmt.Sprintf("%.*s", listed, q.Question), Tags: q.Tags, Results: make([]*result, len(q.outcomes))}
		evidence, first := q.Evidence(), slices.IndexFunc(q.outcomes, replied)
		for i, o := range q.outcomes {
			if o == nil {
				continue
			}
			r := b.entries[i].result(o, evidence)
			if r.Changed = first >= 0 && report.Changed(q.outcomes[first], o); r.Right != nil && !*r.Right {
				v.wrong++
			}
			row.Results[i] = r
		}
		v.questions, v.rows, data.Questions = append(v.questions, q), append(v.rows, row), append(data.Questions, row)
	}
	return videos
}

func (e *entry) result(o *bench.Outcome, evidence bench.Evidence) *result {
	r := &result{Status: o.Score.Status}
	if right, known := e.Protocol.Right(o); known {
		r.Right = &right
	}
	if e.summary.Evidence != nil && len(evidence) > 0 && o.Score.Replied() {
		r.Seen = new(evidence.Seen(o.Reply.FrameTimes))
	}
	return r
}

func chunksOf(videos []*video) (chunks []*chunk) {
	var last *chunk
	for _, v := range videos {
		if last == nil || last.board != v.board || len(last.questions) >= chunkQuestions {
			last = &chunk{board: v.board}
			chunks = append(chunks, last)
		}
		for i, row := range v.rows {
			row.Chunk, row.Place = len(chunks)-1, len(last.questions)+i
		}
		last.questions = append(last.questions, v.questions...)
	}
	return chunks
}

func (data *boardData) omissions(chunks []*chunk) (notes []string) {
	shortened := 0
	for _, k := range chunks {
		if k.board == data {
			shortened += k.shortened
		}
	}
	if data.leftOut > 0 {
		notes = append(notes, fmt.Sprintf("This file has the pictures of %d of %d videos, those with the most wrong answers first. A larger --max-size takes more.", data.pictured, data.pictured+data.leftOut))
	}
	if shortened > 0 {
		notes = append(notes, fmt.Sprintf("%d long texts have their middles left out, which is marked in each; a search does not see those parts. A larger --max-size keeps more.", shortened))
	}
	return notes
}
