package infer

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

const stopToken = 0

// fold is the fake model's whole arithmetic: a hash of everything that a sequence has seen.
func fold(h uint64, t Token) uint64 {
	for _, v := range []uint64{uint64(t.ID), uint64(t.Position[0]), uint64(t.Position[2]), uint64(t.Picture), uint64(t.Row)} {
		h = (h ^ v + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
		h ^= h >> 29
	}
	return h
}

func choose(h uint64) int32 { return int32(h % 23) }

// alone answers a request with no cache and no batch.
func alone(r Request) []int32 {
	var h uint64
	for _, t := range r.Prompt {
		h = fold(h, t)
	}
	p := r.Prompt[len(r.Prompt)-1].Position[0]
	var answer []int32
	for len(answer) < r.MaxTokens && !slices.Contains(answer, stopToken) {
		p++
		answer = append(answer, choose(h))
		h = fold(h, Token{ID: choose(h), Position: [3]float32{p, p, p}})
	}
	return answer
}

// fakeRunner knows only what plans tell it, so a wrong page, slot, copy or row changes an answer.
type fakeRunner struct {
	t        rapid.TB
	config   Config
	cache    []Token
	states   []uint64
	features []Token
	chosen   []int32

	prefilled, encoded int
}

func (f *fakeRunner) run(p *Plan) []int32 {
	if err := p.Check(f.config); err != nil {
		f.t.Fatal(err)
	}
	size := f.config.PageSize
	for _, e := range p.Encode {
		f.encoded++
		for i, row := range e.Rows {
			f.features[row] = Token{Picture: int32(e.Picture + 1), Row: int32(i)}
		}
	}
	for _, c := range p.PageCopies {
		copy(f.cache[c.To*size:][:size], f.cache[c.From*size:])
	}
	for _, c := range p.StateCopies {
		if f.states[c.To] = 0; c.From != None {
			f.states[c.To] = f.states[c.From]
		}
	}
	tokens := f.write(p)
	hashes := map[int32]uint64{}
	for row, past := range p.Past {
		own := tokens[p.Starts[row]:p.Starts[row+1]]
		var h uint64
		for i := range int(past) + len(own) {
			h = fold(h, f.cache[int(p.Table[row*p.Width+i/size])*size+i%size])
		}
		hashes[p.Starts[row+1]-1] = h
		if len(f.states) == 0 {
			continue
		}
		for _, t := range own {
			f.states[row] = fold(f.states[row], t)
		}
		if p.Slots[p.Starts[row]] != None && f.states[row] != h {
			f.t.Fatalf("row %d has another sequence's recurrent state", row)
		}
	}
	if len(p.Outputs) > 0 {
		f.chosen = nil
	}
	lanes := map[int]bool{}
	for _, out := range p.Outputs {
		if lanes[out.Lane] {
			f.t.Fatalf("two requests have lane %d", out.Lane)
		}
		lanes[out.Lane] = true
		f.chosen = append(f.chosen, choose(hashes[out.Token]))
	}
	return f.chosen
}

func (f *fakeRunner) write(p *Plan) []Token {
	tokens := make([]Token, len(p.Tokens))
	written := map[int32]bool{}
	for i, slot := range p.Slots {
		if p.Features[i] != None {
			tokens[i] = f.features[p.Features[i]]
		}
		tokens[i].ID, tokens[i].Position = p.Tokens[i], p.Positions[i]
		if p.Carried[i] != None {
			tokens[i].ID = f.chosen[p.Carried[i]]
		}
		if slot != None {
			if written[slot] {
				f.t.Fatalf("slot %d is written twice in a step", slot)
			}
			written[slot], f.cache[slot] = true, tokens[i]
		}
	}
	if !p.Decode() {
		f.prefilled += len(tokens)
	}
	return tokens
}

type video struct {
	requests []Request
	pictures []int
	cancelAt int // a step, or 0 for never
}

// drive adds one video a step, runs to the end, and checks every answer and that nothing is left held.
func drive(t rapid.TB, c Config, videos []video, lookahead bool) (*Scheduler, *fakeRunner) {
	s := NewScheduler(c)
	runner := &fakeRunner{
		t: t, config: c, cache: make([]Token, c.Pages*c.PageSize),
		states: make([]uint64, c.StateSlots()), features: make([]Token, c.FeatureRows),
	}
	answers, ended := map[[2]int][]int32{}, map[[2]int]int{}
	var groups []*Group
	var finishStep func()
	for step := 0; ; step++ {
		if step > 100_000 {
			t.Fatal("no progress")
		}
		if step < len(videos) {
			groups = append(groups, NewGroup(step, videos[step].requests, videos[step].pictures))
			s.Add(groups[step])
		}
		for i, g := range groups {
			if videos[i].cancelAt == step && step > 0 {
				s.Cancel(g)
			}
		}
		plan, previous := s.Next(), finishStep
		if finishStep = nil; plan != nil {
			tokens := runner.run(plan)
			finishStep = func() {
				for _, c := range s.Complete(plan, tokens, []int32{stopToken}) {
					key := [2]int{c.Group, c.Request}
					if answers[key] = append(answers[key], c.Token); c.Last {
						ended[key]++
					}
				}
			}
		}
		if !lookahead {
			previous, finishStep = finishStep, nil
		}
		if previous != nil {
			previous()
		} else if plan == nil && step >= len(videos) {
			break
		}
	}
	for i, v := range videos {
		for j, r := range v.requests {
			key := [2]int{i, j}
			if v.cancelAt > 0 && ended[key] == 0 {
				continue
			}
			if want := alone(r); ended[key] != 1 || !slices.Equal(answers[key], want) {
				t.Fatalf("request %v ended %d times with %v, want %v", key, ended[key], answers[key], want)
			}
		}
	}
	if s.pages.available() != c.Pages || len(s.features.free) != c.FeatureRows || len(s.lanes) != c.Lanes ||
		slices.ContainsFunc(s.states, func(n *node) bool { return n != nil }) || len(s.resident)+len(s.waiting) > 0 {
		t.Fatal("pages, feature rows, lanes, states or requests are still held")
	}
	return s, runner
}

// extend adds text tokens with the given id, or for a negative id that picture's rows.
func extend(prompt []Token, id int32, count int) []Token {
	prompt = slices.Clone(prompt)
	for i := range count {
		p := float32(len(prompt))
		t := Token{ID: id, Position: [3]float32{p, p, p}}
		if id < 0 {
			t.ID, t.Picture, t.Row = 99, -id, int32(i)
		}
		prompt = append(prompt, t)
	}
	return prompt
}

func drawVideo(t *rapid.T) video {
	v := video{pictures: rapid.SliceOfN(rapid.IntRange(1, 12), 0, 3).Draw(t, "pictures")}
	prefixes := [][]Token{nil}
	for range rapid.IntRange(1, 7).Draw(t, "requests") {
		prompt := rapid.SampledFrom(prefixes).Draw(t, "prefix")
		for range rapid.IntRange(0, 3).Draw(t, "pieces") {
			if id := rapid.IntRange(-len(v.pictures), 2).Draw(t, "piece"); id < 0 {
				prompt = extend(prompt, int32(id), v.pictures[-id-1])
			} else {
				prompt = extend(prompt, int32(id), rapid.IntRange(1, 30).Draw(t, "length"))
			}
			prefixes = append(prefixes, prompt)
		}
		v.requests = append(v.requests, Request{extend(prompt, 7, 1), rapid.IntRange(1, 40).Draw(t, "limit")})
	}
	if rapid.IntRange(0, 7).Draw(t, "cancel") == 7 {
		v.cancelAt = rapid.IntRange(1, 40).Draw(t, "at")
	}
	return v
}

func TestEveryAnswerEqualsItsAnswerAlone(t *testing.T) {
	yields := 0
	rapid.Check(t, func(t *rapid.T) {
		videos := rapid.SliceOfN(rapid.Custom(drawVideo), 1, 4).Draw(t, "videos")
		c := Config{
			PageSize:    rapid.SampledFrom([]int{1, 4, 16}).Draw(t, "page size"),
			Lanes:       rapid.IntRange(1, 9).Draw(t, "lanes"),
			Chunk:       rapid.IntRange(1, 64).Draw(t, "chunk"),
			Riders:      rapid.IntRange(0, 3).Draw(t, "riders"),
			DecodeTurns: rapid.IntRange(0, 3).Draw(t, "decode turns"),
			Buckets:     rapid.SampledFrom([][]int{nil, {1, 4, 8}}).Draw(t, "buckets"),
			FeatureRows: rapid.IntRange(12, 40).Draw(t, "feature rows"),
			States:      rapid.IntRange(0, 10).Draw(t, "states"),
		}
		for _, v := range videos {
			for _, r := range v.requests {
				c.Pages = max(c.Pages, c.pagesFor(len(r.Prompt)+r.MaxTokens-1))
			}
		}
		c.Pages += rapid.IntRange(0, 30).Draw(t, "spare pages")
		c.AnswerGuess = rapid.IntRange(0, 40).Draw(t, "guess")
		s, _ := drive(t, c, videos, rapid.Bool().Draw(t, "lookahead"))
		yields += s.Yields()
	})
	if yields == 0 {
		t.Error("no case filled the cache")
	}
}

func TestSharedWorkIsDoneOnce(t *testing.T) {
	// Two labellings of the same two pictures, with three questions on each.
	var v video
	v.pictures = []int{10, 10}
	for label := range int32(2) {
		prefix := extend(extend(extend(nil, label, 5), -1, 10), -2, 10)
		for question := range int32(3) {
			v.requests = append(v.requests, Request{extend(prefix, 3+question, 4), 6})
		}
	}
	c := Config{Pages: 64, PageSize: 8, Lanes: 8, Chunk: 16, FeatureRows: 20}
	_, runner := drive(t, c, []video{v}, true)
	if want := 2*25 + 6*4; runner.prefilled != want || runner.encoded != 2 {
		t.Errorf("prefilled %d tokens and encoded %d pictures, want %d and 2", runner.prefilled, runner.encoded, want)
	}
}

func TestCheckRefusesWhatTheKernelWouldIgnore(t *testing.T) {
	c := Config{Pages: 2, PageSize: 4}
	for name, p := range map[string]Plan{
		"long sequence": {Starts: []int32{0, 1}, Past: []int32{4}, Slots: []int32{4}, Width: 1},
		"stray slot":    {Starts: []int32{0, 1}, Past: []int32{0}, Slots: []int32{8}, Width: 1},
	} {
		if p.Check(c) == nil {
			t.Errorf("%s passed", name)
		}
	}
}

// As in an ablation: four labellings of one set of pictures, then two of another, of which one has the labels of
// an earlier variant. Only one set fits in the feature rows.
func TestVariantsOfAVideoEncodeEachPictureOnce(t *testing.T) {
	for _, size := range []struct{ pictures, rows int }{{16, 720}, {64, 256}} {
		v := video{pictures: slices.Repeat([]int{size.rows}, 2*size.pictures)}
		for _, variant := range []struct{ set, label int }{{0, 1}, {0, 0}, {0, 2}, {0, 3}, {1, 0}, {1, 3}} {
			prompt := extend(nil, 9, 20)
			for picture := range size.pictures {
				prompt = extend(prompt, int32(variant.label), 20*min(variant.label, 1))
				prompt = extend(prompt, -int32(variant.set*size.pictures+picture+1), size.rows)
			}
			for question := range int32(3) {
				v.requests = append(v.requests, Request{extend(prompt, 4+question, 60), 2})
			}
		}
		for _, pages := range []int{100, 4000} {
			c := Config{Pages: pages, PageSize: 256, Lanes: 256, Chunk: 4096, Riders: 8, DecodeTurns: 1, FeatureRows: 16384}
			if _, runner := drive(t, c, []video{v, v, v}, true); runner.encoded != 3*len(v.pictures) {
				t.Errorf("%+v in %d pages: %d pictures were encoded, want %d", size, pages, runner.encoded, 3*len(v.pictures))
			}
		}
	}
}
