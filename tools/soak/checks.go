package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
)

// resources are what must stay flat, each with the growth that counts as noise.
var resources = [...]struct {
	name  string
	noise int
}{{"memory, KiB", 6 << 10}, {"threads", 3}, {"open files", 3}}

// usage is what a process held of each of the resources, once a share of the answers was stored.
type usage struct {
	share float64
	held  [len(resources)]int
}

// appendUsage takes the kernel's count of memory, which includes what C allocates.
func appendUsage(history []usage, pid int, share float64) []usage {
	status := statusOf(pid)
	files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	if err != nil || status["RssAnon"] == 0 {
		return history
	}
	return append(history, usage{share, [...]int{status["RssAnon"] + status["VmSwap"], status["Threads"], len(files)}})
}

// flatness compares the second and the last quarter of the answers. It takes the lowest decile of each,
// which a leak raises and the work in flight does not.
func (l *life) flatness() (findings []finding) {
	for p, history := range [][]usage{l.run, l.worker} {
		for r, resource := range resources {
			floor := func(from, to float64) int {
				var values []int
				for _, u := range history {
					if from <= u.share && u.share < to {
						values = append(values, u.held[r])
					}
				}
				if slices.Sort(values); values == nil {
					return 0
				}
				return values[len(values)/10]
			}
			early, late := floor(0.25, 0.5), floor(0.75, 1)
			findings = append(findings, finding{
				[]string{"run", "decoding process"}[p] + ": " + resource.name, fmt.Sprintf("%d, then %d", early, late),
				min(early, late) > 0 && late-early <= resource.noise,
			})
		}
	}
	return findings
}

type entry struct{ ID, Video, Error string }

func wholeLines(log []byte) []byte { return log[:bytes.LastIndexByte(log, '\n')+1] }

// entries gives a line that is not JSON an empty id, which belongs to no question.
func entries(log []byte) (all []entry) {
	for line := range bytes.Lines(wholeLines(log)) {
		var e entry
		_ = json.Unmarshal(line, &e)
		all = append(all, e)
	}
	return all
}

// accounts checks what the lives of one run folder left, the last of which ran to its end.
func (s *soak) accounts(title string, lives []*life) (findings []finding) {
	none := func(name string, faults, of int) {
		findings = append(findings, finding{title + ": " + name, fmt.Sprintf("%d faults in %d", faults, of), faults == 0})
	}
	last, answers, strays := lives[len(lives)-1], map[string]int{}, 0
	for _, e := range entries(last.records) {
		if answers[e.ID]++; s.healthy[e.ID] == "" || s.healthy[e.ID] != e.Video {
			strays++
		}
	}
	none("healthy questions answered", count(s.healthy, func(id, _ string) bool { return answers[id] == 0 }), len(s.healthy))
	none("none answered twice", count(s.healthy, func(id, _ string) bool { return answers[id] > 1 }), len(s.healthy))
	none("no other record", strays, len(answers))

	var result struct{ Failures []entry }
	_ = json.Unmarshal(last.result, &result) // if it is not JSON, nothing is named
	causes, failed := map[string]string{}, map[string]bool{}
	for _, e := range result.Failures {
		causes[e.ID] = e.Error
	}
	for _, e := range entries(last.failures) {
		failed[e.ID] = true
	}
	none("damaged files named", count(s.damaged, func(id, video string) bool { return !strings.Contains(causes[id], video) }), len(s.damaged))
	none("no healthy one ever failed", count(s.healthy, func(id, _ string) bool { return failed[id] }), len(s.healthy))

	lost, orphans := 0, 0
	for _, l := range lives {
		if orphans += l.orphans; !bytes.HasPrefix(last.records, wholeLines(l.records)) {
			lost++
		}
	}
	none("stored answers kept", lost, len(lives))
	none("no process left behind", orphans, len(lives))
	return append(findings, finding{title + ": exit status 3", fmt.Sprint(last.status), last.status == 3})
}

func count(questions map[string]string, faulty func(id, video string) bool) (n int) {
	for id, video := range questions {
		if faulty(id, video) {
			n++
		}
	}
	return n
}
