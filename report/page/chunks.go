package page

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"runtime"
	"sort"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"

	"framewise/bench"
	"framewise/run"
	"framewise/score"
)

const (
	// chunkQuestions is the least that a chunk has, so that compression finds what their prompts share.
	chunkQuestions = 32
	// No text is shortened to fewer bytes than this.
	shortestText = 400
	// A text that a video's questions share may be this many times as long as a reply.
	sharedAllowance = 4
)

// A chunk is the details of some videos' questions, which the page unpacks when it needs one of them.
type chunk struct {
	board     *boardData
	questions []*question
	packed    string
	longest   int // of its texts, in bytes
	shortened int // texts
}

// contents is a chunk as the page reads it. Answers refer to texts and clips by their place; place 0 is none.
type contents struct {
	Texts     []string          `json:"texts"`
	Clips     []json.RawMessage `json:"clips"`
	Questions []questionDetail  `json:"questions"`

	textPlaces, clipPlaces map[string]int
	longest, shortened     int
}

type questionDetail struct {
	Item     *bench.Item     `json:"item"`
	Evidence bench.Evidence  `json:"evidence,omitempty"`
	Answers  []*answerDetail `json:"answers"`
}

type answerDetail struct {
	Reply     int          `json:"reply,omitempty"`
	Reasoning int          `json:"reasoning,omitempty"`
	Verdict   int          `json:"verdict,omitempty"`
	Error     int          `json:"error,omitempty"`
	Clip      int          `json:"clip,omitempty"`
	Prompt    []partDetail `json:"prompt,omitempty"`

	Value  float64     `json:"value"`
	Judged *float64    `json:"judged,omitempty"`
	Read   string      `json:"read,omitempty"`
	Other  string      `json:"other,omitempty"` // what the second parser reads, if that differs
	Span   *score.Span `json:"span,omitempty"`
	Boxes  []score.Box `json:"boxes,omitempty"`

	Stop         string `json:"stop,omitempty"`
	PromptTokens int    `json:"prompt_tokens,omitempty"`
	OutputTokens int    `json:"output_tokens,omitempty"`
}

type partDetail struct {
	run.PromptPart
	Text int `json:"text,omitempty"`
}

// text stores a text once. One that is too long loses its middle, since a reply ends with its answer.
func (c *contents) text(text string, allowance int) int {
	place, known := c.textPlaces[text]
	if known {
		return place
	}
	c.textPlaces[text] = len(c.Texts)
	if keep := allowance * c.longest; keep > 0 && len(text) > keep+shortestText/4 {
		head, tail := strings.ToValidUTF8(text[:keep/2], ""), strings.ToValidUTF8(text[len(text)-keep/2:], "")
		text = fmt.Sprintf("%s\n\n[… %d bytes left out of this report …]\n\n%s", head, len(text)-len(head)-len(tail), tail)
		c.shortened++
	}
	c.Texts = append(c.Texts, text)
	return len(c.Texts) - 1
}

func (c *contents) clip(clip *run.Clip) int {
	encoded, _ := json.Marshal(clip) // it was read from JSON
	place, known := c.clipPlaces[string(encoded)]
	if !known {
		place = len(c.Clips)
		c.clipPlaces[string(encoded)], c.Clips = place, append(c.Clips, encoded)
	}
	return place
}

func reading(task bench.Task, s score.Score) string {
	switch {
	case s.Status != score.Graded:
		return s.Answer
	case task == bench.Temporal:
		return fmt.Sprintf("%.6g to %.6g s", s.Span[0], s.Span[1])
	case task == bench.Spatial:
		return fmt.Sprintf("%d boxes", len(s.Boxes))
	}
	return s.Answer
}

func (c *contents) answer(r *runData, o *bench.Outcome) *answerDetail {
	if o == nil {
		return nil
	}
	a := &answerDetail{
		Reply: c.text(o.Reply.Text, 1), Verdict: c.text(o.Verdict, 1), Error: c.text(r.failures[o.ID], 1),
		Value: o.Score.Value, Read: reading(o.Task, o.Score), Boxes: o.Score.Boxes, Stop: string(o.Reply.Stop),
	}
	if o.Task == bench.Temporal && o.Score.Status == score.Graded {
		a.Span = &o.Score.Span
	}
	if o.Judgement.Status == score.Graded {
		a.Judged = &o.Judgement.Value
	}
	if r.Protocol.HasOfficialParser() && o.Score.Replied() && o.Task != bench.Open && o.Other.Reading() != o.Score.Reading() {
		a.Other = o.Other.Reading()
	}
	if d := r.details[o.ID]; d != nil && o.Score.Replied() {
		a.Reasoning, a.Clip, a.PromptTokens, a.OutputTokens = c.text(d.Reasoning, 1), c.clip(d.Clip), d.PromptTokens, d.OutputTokens
		for _, part := range d.Prompt {
			a.Prompt = append(a.Prompt, partDetail{part, c.text(part.Text, sharedAllowance)})
		}
	}
	return a
}

// pack keeps texts within a length, or whole if that is 0.
func (k *chunk) pack(within int) (err error) {
	c := contents{textPlaces: map[string]int{}, clipPlaces: map[string]int{}, longest: within}
	c.text("", 1)
	c.clip(nil)
	for _, q := range k.questions {
		detail := questionDetail{Item: q.Item, Evidence: q.Evidence()}
		for i, o := range q.outcomes {
			detail.Answers = append(detail.Answers, c.answer(k.board.runs[i], o))
		}
		c.Questions = append(c.Questions, detail)
	}
	for _, text := range c.Texts {
		k.longest = max(k.longest, len(text))
	}
	k.shortened = c.shortened
	k.packed, err = compress(c)
	return err
}

// fit shortens the longest texts until the chunk is within a size, or they are as short as they may be.
func (k *chunk) fit(size int) error {
	for within := k.longest; len(k.packed) > size && within > shortestText; {
		within = max(shortestText, int(0.85*float64(within)*float64(size)/float64(len(k.packed))))
		if err := k.pack(within); err != nil {
			return err
		}
	}
	return nil
}

func compress(value any) (string, error) {
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, 7) // the level is valid
	encoder := json.NewEncoder(zip)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	zip.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes()), err
}

func inParallel[T any](all []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, one := range all {
		group.Go(func() error { return do(one) })
	}
	return group.Wait()
}

// packAll gives every question the same room at most, and as much as the budget allows. It returns the bytes used.
func packAll(chunks []*chunk, budget int) (used int, err error) {
	if err := inParallel(chunks, func(k *chunk) error { return k.pack(0) }); err != nil {
		return 0, err
	}
	total := func(room int) (size int) {
		for _, k := range chunks {
			size += min(len(k.packed), room*len(k.questions))
		}
		return size
	}
	room := sort.Search(budget, func(room int) bool { return total(room+1) > budget })
	err = inParallel(chunks, func(k *chunk) error { return k.fit(room * len(k.questions)) })
	for _, k := range chunks {
		used += len(k.packed)
	}
	return used, err
}
