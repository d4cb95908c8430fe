package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"framewise/score/stats"
)

// longestValue is how many characters of a setting are shown.
const longestValue = 40

// Text is the comparison for a terminal. Two runs get every metric; more get a table for each main one.
func (c *Comparison) Text() string {
	if len(c.Runs) == 2 {
		return sections(c.writeRuns, c.writeTwoSettings, c.writeTwoScores, c.writeShifts, c.writeNotes)
	}
	return sections(c.writeRuns, c.writeSettings, c.writeScores, c.writeShifts, c.writeNotes)
}

func (c *Comparison) writeRuns(w io.Writer) {
	covered := slices.ContainsFunc(c.Runs, func(r *ComparedRun) bool { return r.Coverage != nil })
	fmt.Fprint(w, "run\tanswered\tunread\tcommon\tgained\t  lost")
	if covered {
		fmt.Fprint(w, "\tevidence seen")
	}
	for _, r := range c.Runs {
		fmt.Fprintf(w, "\n%s\t%8d\t%6d", cell(r.Name), r.Answered, r.Unread)
		if r.Contrast != nil {
			fmt.Fprintf(w, "\t%6d\t%6d\t%6d", r.Common, len(r.Gained), len(r.Lost))
		} else {
			fmt.Fprint(w, strings.Repeat("\t     -", 3))
		}
		if r.Coverage != nil {
			fmt.Fprintf(w, "\t%12.1f%%", r.Coverage.Value)
		} else if covered {
			fmt.Fprintf(w, "\t%13s", "-")
		}
	}
	fmt.Fprintln(w)
}

// Abbreviate fits a setting's value into a cell. Of a long one it keeps the place where it first differs from another.
func Abbreviate(value, other string) string {
	text, rival := []rune(cell(value)), []rune(cell(other))
	if len(text) <= longestValue {
		return cmp.Or(string(text), "unset")
	}
	from := 0
	for from < min(len(text), len(rival)) && text[from] == rival[from] {
		from++
	}
	from = max(0, min(from-longestValue/4, len(text)-longestValue))
	short := string(text[from : from+longestValue])
	if from > 0 {
		short = "…" + short
	}
	if from+longestValue < len(text) {
		short += "…"
	}
	return short
}

func (c *Comparison) varying() []string { return slices.Sorted(maps.Keys(c.Runs[0].Settings)) }

func (c *Comparison) writeTwoSettings(w io.Writer) {
	a, b := c.Runs[0], c.Runs[1]
	for i, name := range c.varying() {
		if i == 0 {
			fmt.Fprintf(w, "setting\t%s\t%s\n", cell(a.Name), cell(b.Name))
		}
		fmt.Fprintf(w, "%s\t%s\t%s\n", cell(name), Abbreviate(a.Settings[name], b.Settings[name]), Abbreviate(b.Settings[name], a.Settings[name]))
	}
}

// writeSettings gives the first run's values of all that vary, and each other run's departures from those.
// Long values, which many runs share, become footnotes.
func (c *Comparison) writeSettings(w io.Writer) {
	if len(c.varying()) == 0 {
		return
	}
	var long []string
	var footnotes string
	fmt.Fprintln(w, "run\tsettings that differ")
	for i, r := range c.Runs {
		var own []string
		for _, name := range c.varying() {
			value, first := r.Settings[name], c.Runs[0].Settings[name]
			if i == 0 {
				first = ""
			}
			if value == first {
				continue
			}
			shown := Abbreviate(value, first)
			if len(value) > longestValue {
				if !slices.Contains(long, value) {
					long, footnotes = append(long, value), footnotes+fmt.Sprintf("[%d] %s\n", len(long)+1, shown)
				}
				shown = fmt.Sprintf("[%d]", slices.Index(long, value)+1)
			}
			own = append(own, cell(name)+" "+shown)
		}
		fmt.Fprintf(w, "%s\t%s\n", cell(r.Name), cmp.Or(strings.Join(own, ", "), "none"))
	}
	fmt.Fprint(w, footnotes)
}

const differenceHeader = "difference\t95% interval\t     p\tHolm's p\tquestions\tvideos"

func (d *Difference) cells() string {
	interval := tooFewVideos
	if d.P != nil {
		interval = fmt.Sprintf("%+5.1f to %+5.1f", d.Low, d.High)
	}
	return fmt.Sprintf("%+10.1f\t%s\t%6s\t%8s\t%9d\t%6d", d.Value, interval, FormatP(d.P), FormatP(d.PHolm), d.N, d.Videos)
}

// FormatP writes a p-value, which may be absent.
func FormatP(p *float64) string {
	switch {
	case p == nil:
		return "-"
	case *p < 0.001:
		return "<0.001"
	}
	return fmt.Sprintf("%.3f", *p)
}

func (c *Comparison) writeTwoScores(w io.Writer) {
	if len(c.Metrics) == 0 {
		return
	}
	fmt.Fprintln(w, "\tfirst\tsecond\t"+differenceHeader)
	for _, name := range slices.Concat(c.Main, c.Secondary) {
		if d := c.Metrics[name]; d != nil {
			fmt.Fprintf(w, "%s\t%5.1f\t%6.1f\t%s\n", name, d.First, d.Other, d.cells())
		}
	}
}

func (c *Comparison) writeScores(w io.Writer) {
	for i, name := range c.Main {
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintf(w, "%s\tscore\t95%% interval\t%s\n", name, differenceHeader)
		for _, r := range c.Runs {
			own, contrast := "    -\t", fmt.Sprintf("%10s\t\t\t\t\t", "-")
			if m, ok := r.Metrics[name]; ok {
				own = fmt.Sprintf("%5.1f\t%s", m.Value, m.interval())
			}
			if r.Contrast != nil && r.Differences[name] != nil {
				contrast = r.Differences[name].cells()
			}
			fmt.Fprintf(w, "%s\t%s\t%s\n", cell(r.Name), own, contrast)
		}
	}
}

func (c *Comparison) writeShifts(w io.Writer) {
	header := "shifted run\tagainst\tlabels moved\tspans moved\t95% interval\tmedian\tquestions\n"
	for _, r := range c.Runs {
		if m := r.Shift; m != nil {
			fmt.Fprintf(w, "%s%s\t%s\t%+g %s\t%+11.1f\t%s\t%+6.1f\t%9d\n", header, cell(r.Name), cell(m.Against), m.Shift, m.Unit, m.Mean, m.interval(), m.Median, m.N)
			header = ""
		}
	}
}

func (c *Comparison) writeNotes(w io.Writer) {
	first, untested, compared := c.Runs[0], false, false
	var notes []string
	subjects := map[string][]string{}
	for _, r := range c.Runs[1:] {
		for _, d := range r.Differences {
			compared, untested = true, untested || d.P == nil
		}
		for _, note := range r.Notes {
			if subjects[note] == nil {
				notes = append(notes, note)
			}
			subjects[note] = append(subjects[note], r.Name)
		}
	}
	say := func(applies bool, text string) {
		if applies {
			fmt.Fprintln(w, cell(text))
		}
	}
	say(compared, "Differences are from "+first.Name+", in points, on the questions that both runs answered.")
	say(!compared && len(c.Runs) > 1, "These runs have no metric to compare.")
	say(c.Correction != "", c.Correction+" Intervals are not corrected.")
	say(untested, fmt.Sprintf("Too few videos: an interval and a p-value need at least %d.", stats.MinVideos))
	say(len(c.Runs) > 2 && len(c.Secondary) > 0, "For the secondary metrics, compare two runs or use --json.")
	say(len(c.Runs) > 1 && len(first.Settings) == 0, "No setting differs.")
	var incomplete []string
	for _, r := range c.Runs {
		if r.Unanswered > 0 {
			incomplete = append(incomplete, fmt.Sprintf("%s (%d)", r.Name, r.Unanswered))
		}
	}
	say(incomplete != nil, "INCOMPLETE, with failed or missing questions left out: "+strings.Join(incomplete, ", ")+".")
	for _, note := range notes {
		say(true, someOf(subjects[note])+": "+note)
	}
}
