// Package score reads the answer out of a reply and grades it.
package score

import (
	"fmt"

	"framewise/models"
)

// Status says what became of a question.
type Status string

// Every question has exactly one status.
const (
	Graded   Status = "graded"   // an answer was read, right or wrong
	Unparsed Status = "unparsed" // the reply holds no single answer
	CutOff   Status = "cut_off"  // the reply stopped before it gave its answer
	Refused  Status = "refused"  // a served model, or its provider's filter, declined
	Unscored Status = "unscored" // answered, with nothing to grade it by
	Failed   Status = "failed"   // the video or the request failed, so there is no reply
	Missing  Status = "missing"  // not asked yet
)

// Score is the outcome of one question.
type Score struct {
	Status Status
	Value  float64 // from 0 to 1

	// What was read from a graded reply: one of these.
	Answer string // a letter
	Span   Span
	Boxes  []Box // on the Grid, one for each right box
}

// Replied reports whether the model gave a reply, of any quality.
func (s Score) Replied() bool { return s.Status != Failed && s.Status != Missing }

// Reading is what was read, or else the status, as text.
func (s Score) Reading() string {
	switch {
	case s.Status != Graded:
		return string(s.Status)
	case s.Answer != "":
		return s.Answer
	case s.Boxes != nil:
		return fmt.Sprint(s.Boxes)
	}
	return fmt.Sprint(s.Span)
}

// Scorer grades the reply to one question.
type Scorer interface {
	Score(models.Response) Score
}

// Parser is a benchmark's own way to read replies. It gets the whole text, with any reasoning.
// Where a function is nil, the careful reading applies.
type Parser struct {
	Letter func(text string) string // empty if it finds none
	Span   func(text string) (Span, bool)
	Boxes  func(text string) []Box
}

// grade gives read the text after any reasoning, or if raw all of it, and says why nothing was read.
func grade(response models.Response, raw bool, read func(text string, whole bool) (Score, bool)) Score {
	if response.Stop == models.Refused {
		return Score{Status: Refused}
	}
	text, concluded := response.AfterReasoning()
	if raw {
		text = response.Text
	}
	whole := concluded && response.Stop != models.CutOff
	if raw || concluded {
		if s, ok := read(text, whole); ok {
			s.Status = Graded
			return s
		}
	}
	if whole {
		return Score{Status: Unparsed}
	}
	return Score{Status: CutOff}
}

// Choice grades a multiple-choice question.
type Choice struct {
	Options []string
	Right   string // a capital letter
	Parser  Parser
}

// Score gives 1 to the right letter. A reply that was cut off counts if it had already stated its choice.
func (c Choice) Score(response models.Response) Score {
	return grade(response, c.Parser.Letter != nil, func(text string, whole bool) (s Score, _ bool) {
		if c.Parser.Letter != nil {
			s.Answer = c.Parser.Letter(text)
		} else if index, ok := readChoice(text, c.Options, whole); ok {
			s.Answer = Letter(index)
		}
		if s.Answer == c.Right {
			s.Value = 1
		}
		return s, s.Answer != ""
	})
}

// Letter labels the option at an index below 26.
func Letter(index int) string { return "ABCDEFGHIJKLMNOPQRSTUVWXYZ"[index : index+1] }

// Ungraded only tells whole replies from cut and refused ones.
type Ungraded struct{}

// Score returns Unscored, CutOff or Refused.
func (Ungraded) Score(response models.Response) Score {
	if response.Stop == models.Refused {
		return Score{Status: Refused}
	}
	if _, concluded := response.AfterReasoning(); !concluded || response.Stop == models.CutOff {
		return Score{Status: CutOff}
	}
	return Score{Status: Unscored}
}
