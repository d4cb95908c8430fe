package main

import (
	"fmt"
	"maps"
	"math"
	"os"
	"slices"

	"framewise/internal/testmodel"
	"framewise/models"
	"framewise/models/local"
)

// distance is how far a GPU's logits are from the CPU's, relative to their length, over the tokens up to
// and including each answer's first that differs.
type distance struct {
	Tokens    int     `json:"tokens"`
	SameToken float64 `json:"same_token"`
	Median    float64 `json:"median"`
	Far       int     `json:"far"` // tokens more than 0.1 away
	Worst     float64 `json:"worst"`
	Yields    int     `json:"yields"`
}

func compareLogits(family string) (map[string]distance, error) {
	dir, err := os.MkdirTemp("", family)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := testmodel.Write(dir, family); err != nil {
		return nil, err
	}
	requests := append(testmodel.Requests(family), longRequests()...)
	requests = append(requests, models.Request{ID: "weighed", Parts: []models.Part{{Text: "Which?"}}, Choices: []string{"A", "B", "C"}})
	// Questions on sound are also measured alone, since the allowance for experts could hide them all.
	var heard []string
	for i, r := range requests {
		if slices.ContainsFunc(r.Parts, func(p models.Part) bool { return p.Sound != nil }) {
			heard, requests[i].MaxTokens = append(heard, r.ID), 32
		}
	}
	want, _, err := answer(models.Options{Dir: dir, Device: "cpu", Thinking: "off"}, local.Tuning{}, requests)
	if err != nil {
		return nil, err
	}
	distances := map[string]distance{}
	for name, way := range map[string]struct {
		attention string
		tuning    local.Tuning
	}{
		"plain":    {"plain", local.Tuning{Pages: 128}},
		"folded":   {"folded", local.Tuning{Pages: 128}},
		"squeezed": {"auto", local.Tuning{Pages: 9, Chunk: 100, Optimistic: true}},
	} {
		got, usage, err := answer(models.Options{Dir: dir, Device: "cuda:0", Thinking: "off", DecodeAttention: way.attention}, way.tuning, requests)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		d := measure(got, want)
		d.Yields = usage[0].Yields
		if distances[name] = d; heard != nil {
			sound := maps.Clone(want)
			maps.DeleteFunc(sound, func(id string, _ []choice) bool { return !slices.Contains(heard, id) })
			distances[name+", sound"] = measure(got, sound)
		}
	}
	return distances, nil
}

// longRequests share a prefix that ends in mid-page, and have answers that cross into a new page.
// A third of them are sampled. The small checkpoints have a token for each byte.
func longRequests() (requests []models.Request) {
	for i := range 12 {
		requests = append(requests, models.Request{
			ID:         fmt.Sprint("long", i),
			Parts:      []models.Part{{Text: letters("prefix", 600) + letters(fmt.Sprint(i), 70+6*i)}},
			Generation: models.Generation{MaxTokens: 48, Temperature: []float64{0, 0, 0.5}[i%3]},
		})
	}
	return requests
}

func letters(name string, count int) string {
	text := testmodel.Noise(name, count)
	for i := range text {
		text[i] = 'a' + text[i]%26
	}
	return string(text)
}

func measure(got, want map[string][]choice) distance {
	var errs []float64
	same := 0
	for id, reference := range want {
		agreed := agreeing(got[id], reference)
		same += agreed
		for i := range min(agreed+1, len(got[id]), len(reference)) {
			var difference, length float64
			for v, logit := range reference[i].logits {
				difference += math.Pow(float64(got[id][i].logits[v]-logit), 2)
				length += math.Pow(float64(logit), 2)
			}
			// JSON has no NaN.
			if e := math.Sqrt(difference / length); e < math.MaxFloat32 {
				errs = append(errs, e)
			} else {
				errs = append(errs, math.MaxFloat32)
			}
		}
	}
	slices.Sort(errs)
	round := func(x float64) float64 { return math.Round(x*1e4) / 1e4 }
	near, _ := slices.BinarySearch(errs, 0.1)
	return distance{Tokens: len(errs), Far: len(errs) - near, SameToken: round(float64(same) / float64(len(errs))), Median: round(errs[len(errs)/2]), Worst: round(errs[len(errs)-1])}
}
