package table

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func example(names ...string) *Table {
	t := &Table{Benchmark: "vans", Kind: "leaderboard", Title: "Scores", Notes: []string{"95% intervals."}}
	t.Add(Text, "run")
	t.Add(Difference, "r@0.5")
	t.Add(PValue, "p")
	for _, name := range names {
		t.Rows = append(t.Rows, Row{Cells: []Cell{{Text: name}, {Value: new(-1.26), Interval: []float64{-3, 0.5}}, Number(0.0004)}})
	}
	return t
}

func TestCSVHasNoFormulas(t *testing.T) {
	for name, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "\t\r\n =1": "'=1", "a;=1": "a;'=1", "a\n=1": "a =1", `16-frames, "x=1"`: `16-frames, "x=1"`,
	} {
		got, err := csv.NewReader(strings.NewReader(asCSV([]*Table{example(name)}))).ReadAll()
		wanted := [][]string{{"benchmark", "table", "run", "r@0.5", "r@0.5 low", "r@0.5 high", "p"}, {"vans", "leaderboard", want, "-1.26", "-3", "0.5", "0.0004"}}
		if diff := cmp.Diff(wanted, got); diff != "" || err != nil {
			t.Error(name, err, diff)
		}
	}
}

func TestCSVJoinsTablesByColumnName(t *testing.T) {
	other := &Table{Benchmark: "cars", Kind: "breakdown", Part: "type", Columns: []Column{{"n", Count}, {"run", Text}}, Rows: []Row{{Cells: []Cell{Number(7), {Text: "b"}}}}}
	want := "benchmark,table,part,run,r@0.5,r@0.5 low,r@0.5 high,p,n\nvans,leaderboard,,a,-1.26,-3,0.5,0.0004,\ncars,breakdown,type,b,,,,,7\n"
	if got := asCSV([]*Table{example("a"), other}); got != want {
		t.Error(got)
	}
}

func TestMarkdownAndLaTeXKeepTextAsText(t *testing.T) {
	tables := []*Table{example("a|b\n<img> ![x](http://y) `c`", `[1] \input{x} 5% & $a_b^c$ #~`)}
	for got, lines := range map[string][]string{
		asMarkdown(tables): {
			"| run | r@0.5 | p |\n| --- | ---: | ---: |",
			"| a\\|b \\<img\\> !\\[x\\](http\\://y) \\`c\\` | -1.3 [-3.0, +0.5] | \\<0.001 |",
		},
		asLaTeX(tables): {
			`\caption{vans: Scores. 95\% intervals.}` + "\n" + `\begin{tabular}{lrr}`,
			`{[}1{]} \textbackslash{}input\{x\} 5\% \& \$a\_b\textasciicircum{}c\$ \#\textasciitilde{} & $-1.3$ [$-3.0$, $+0.5$] & $<0.001$ \\`,
		},
	} {
		for _, line := range lines {
			if !strings.Contains(got, "\n"+line+"\n") {
				t.Errorf("no %s in:\n%s", line, got)
			}
		}
	}
}
