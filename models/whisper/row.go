package whisper

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"
)

const (
	// A loop is text that ends in loopTurns or more copies of something, together loopTokens or more.
	loopTurns, loopTokens = 4, 24
	// sure is how likely a window's own language must be, to overrule that of its file so far.
	sure = 0.9
)

var errNotFinite = errors.New("the model's output is not a number: its weights may be damaged")

// scores are one row's output: the likeliest text token, its logit, and its log-probability among the
// text tokens; then the logit of every token from textTokens on.
type scores []float32

const summaryWidth = 3

func (c *config) scoresWidth() int { return summaryWidth + c.Vocabulary - c.textTokens() }

func (c *config) logit(s scores, token int32) float64 {
	return float64(s[summaryWidth+int(token)-c.textTokens()])
}

// A tally sums up the tokens that may be chosen.
type tally struct {
	best  int32
	top   float64 // its logit
	total float64 // the log of the sum of exponentials
}

func emptyTally() tally { return tally{top: math.Inf(-1), total: math.Inf(-1)} }

func (s scores) text() tally { return tally{int32(s[0]), float64(s[1]), float64(s[1] - s[2])} }

func (t tally) plus(o tally) tally {
	if o.top > t.top {
		t.best, t.top = o.best, o.top
	}
	if high := max(t.total, o.total); !math.IsInf(high, -1) {
		t.total = high + math.Log1p(math.Exp(min(t.total, o.total)-high))
	}
	return t
}

// tally sums up the tokens from first up to end, bar those left out.
func (c *config) tally(s scores, first, end int32, leftOut []int32) tally {
	t := emptyTally()
	for token := first; token < end; token++ {
		if logit := c.logit(s, token); logit > t.top && !slices.Contains(leftOut, token) {
			t.best, t.top = token, logit
		}
	}
	sum := 0.0
	for token := first; token < end; token++ {
		if below := c.logit(s, token) - t.top; below > -20 && !slices.Contains(leftOut, token) {
			sum += math.Exp(below)
		}
	}
	t.total = t.top + math.Log(sum)
	return t
}

// next applies Whisper's rules to the tokens so far: a cue is a timestamp, text and a later timestamp.
func (c *config) next(s scores, tokens []int32) (token int32, logProb float64) {
	n, isTime := len(tokens), func(token int32) bool { return token >= c.firstTime() }
	opened := n > 0 && isTime(tokens[n-1]) && (n == 1 || isTime(tokens[n-2]))
	closed := n > 0 && isTime(tokens[n-1]) && !opened
	earliest, end := c.firstTime(), int32(c.Vocabulary)
	for _, token := range tokens {
		earliest = max(earliest, token+1)
	}
	others := s.text().plus(c.tally(s, int32(c.textTokens()), c.NoTimestamps, c.Suppressed))
	switch {
	case n == 0:
		others, end = emptyTally(), min(end, earliest+c.LatestStart+1)
	case opened:
		end = earliest
	case closed:
		others, earliest = c.tally(s, c.End, c.NoTimestamps, c.Suppressed), earliest-1
	}
	times := c.tally(s, earliest, end, nil)
	if times.total <= others.top {
		times = others.plus(times)
	}
	return times.best, times.top - times.total
}

// A row is a window on its way through the decoder.
type row struct {
	ctx   context.Context
	start time.Duration // of the window
	mel   []float32
	done  chan struct{} // closed when the rest is final

	// language is a token. If it is 0 at first, the row joins votes, which only the engine touches.
	language int32
	votes    votes

	position int
	input    int32
	tokens   []int32 // after the prompt, without End
	text     []int32 // without the timestamps either
	ended    bool    // by the model
	period   int     // of the loop that ended it, in text tokens; or 0
	noSpeech float64
	logProb  float64
	err      error
}

func (r *row) speechless() bool { return r.noSpeech > 0.5 }

// votes are the evidence of a file's windows for each language token.
type votes map[int32]float64

func (v votes) leader() (best int32) {
	for _, token := range slices.Sorted(maps.Keys(v)) {
		if best == 0 || v[token] > v[best] {
			best = token
		}
	}
	return best
}

// advance takes the scores that follow the row's input, and says whether the row is finished.
func (c *config) advance(r *row, s scores) bool {
	if sum := float64(s[1] + s[2] + s[summaryWidth]); math.IsNaN(sum) || math.IsInf(sum, 0) {
		r.err = errNotFinite
		return true
	}
	if r.position++; r.position == 1 {
		c.listen(r, s)
	}
	if len(c.Languages) > 0 && r.position < 3 {
		r.input = []int32{r.language, c.Tasks["transcribe"]}[r.position-1]
		return false
	}
	token, logProb := c.next(s, r.tokens)
	if r.logProb, r.ended = r.logProb+logProb, token == c.End; r.ended {
		return true
	}
	if r.input, r.tokens = token, append(r.tokens, token); token < c.End {
		r.text = append(r.text, token)
		r.period = loopPeriod(r.text)
	}
	return r.period > 0 || r.position+1 >= c.Positions
}

// listen reads the scores after the first token, which tell the language, and whether anyone speaks.
func (c *config) listen(r *row, s scores) {
	all := s.text().plus(c.tally(s, int32(c.textTokens()), int32(c.Vocabulary), nil))
	r.noSpeech = math.Exp(c.logit(s, c.noSpeech()) - all.total)
	if r.language != 0 || len(c.Languages) == 0 {
		return
	}
	own, tokens := emptyTally(), slices.Sorted(maps.Values(c.Languages))
	for _, token := range tokens {
		own = own.plus(c.tally(s, token, token+1, nil))
	}
	// Music and noise get a language too, but not surely, so a vote is the square of its likelihood.
	for _, token := range tokens {
		r.votes[token] += math.Pow(math.Exp(c.logit(s, token)-own.total)*(1-r.noSpeech), 2)
	}
	if r.language = r.votes.leader(); math.Exp(own.top-own.total) >= sure && !r.speechless() {
		r.language = own.best
	}
}

// loopPeriod returns the length of what text repeats at its end, or 0.
func loopPeriod(text []int32) int {
	for period := 1; period*loopTurns <= len(text); period++ {
		first := len(text) - max(period*loopTurns, loopTokens)
		if first >= 0 && slices.Equal(text[first:len(text)-period], text[first+period:]) {
			return period
		}
	}
	return 0
}
