package nn

import (
	"fmt"
	"slices"
	"strings"

	"framewise/models/hf"
)

// Ledger records which of a checkpoint's weights the graphs asked for.
type Ledger struct {
	weights   *hf.Weights
	used      map[string]bool
	missing   []string
	misshaped []string
}

// NewLedger returns a ledger with no weight used.
func NewLedger(weights *hf.Weights) *Ledger {
	return &Ledger{weights: weights, used: map[string]bool{}}
}

func (l *Ledger) take(name string, shape []int) (hf.Tensor, bool) {
	t, found := l.weights.Lookup(name)
	fits := found && slices.Equal(t.Shape, shape)
	switch {
	case l.used[name]:
	case !found:
		l.missing = append(l.missing, name)
	case !fits:
		l.misshaped = append(l.misshaped, fmt.Sprintf("%s is %v, not %v", name, t.Shape, shape))
	}
	l.used[name] = true
	return t, fits
}

// Check names the weights that are missing, have another shape than the configuration gives, or were
// neither used nor knowingly skipped.
func (l *Ledger) Check(skipped func(name string) bool) error {
	unexpected := slices.DeleteFunc(slices.Clone(l.weights.Names()), func(name string) bool { return l.used[name] || skipped(name) })
	var problems []string
	report := func(kind string, names []string) {
		const shown = 4
		if len(names) > shown {
			names = append(names[:shown:shown], fmt.Sprintf("and %d more", len(names)-shown))
		}
		if len(names) > 0 {
			problems = append(problems, kind+": "+strings.Join(names, ", "))
		}
	}
	report("missing weights", l.missing)
	report("weights that disagree with config.json", l.misshaped)
	report("unexpected weights", unexpected)
	if len(problems) > 0 {
		return fmt.Errorf("%s", strings.Join(problems, "; "))
	}
	return nil
}
