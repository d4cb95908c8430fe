// Compare is the part of the GPU check that needs the engine's logits. It prints JSON.
//
//	compare families          lists the small checkpoints
//	compare logits FAMILY     runs one on the GPU in several ways, and measures each against the CPU
//	compare batching DIR      answers questions together and alone, and counts the answers that change
//	compare tower DIR [small] times the vision tower with and without cuDNN, and measures one against the other
//	compare whisper [small]   measures a small Whisper against the CPU and, unless small, times a large one
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"framewise/internal/testmodel"
	"framewise/models"
	_ "framewise/models/internvl"
	_ "framewise/models/llama"
	"framewise/models/local"
	_ "framewise/models/qwenvl"
	_ "framewise/models/smolvlm"
)

func main() {
	var result any
	err := errors.New("usage: compare families | logits FAMILY | batching DIR | tower DIR [small] | whisper [small]")
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == "families":
		result, err = testmodel.Families(), nil
	case len(args) == 2 && args[0] == "logits":
		result, err = compareLogits(args[1])
	case len(args) == 2 && args[0] == "batching":
		result, err = compareBatching(args[1])
	case len(args) > 1 && args[0] == "tower":
		result, err = compareTowers(args[1], slices.Contains(args[2:], "small"))
	case len(args) > 0 && args[0] == "whisper":
		result, err = compareWhisper(slices.Contains(args, "small"))
	}
	if err = cmp.Or(err, json.NewEncoder(os.Stdout).Encode(result)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// A choice is a token of an answer, with its logits.
type choice struct {
	token  int32
	logits []float32
}

// answer loads a model, gives it each batch in turn, and returns the answers by request and the usage after each batch.
func answer(o models.Options, tuning local.Tuning, batches ...[]models.Request) (map[string][]choice, []models.Usage, error) {
	answers := map[string][]choice{}
	tuning.Observe = func(request string, index int, token int32, logits []float32) {
		answers[request] = append(answers[request][:index], choice{token, slices.Clone(logits)})
	}
	model, err := local.OpenTuned(context.Background(), o, tuning)
	if err != nil {
		return nil, nil, err
	}
	var usage []models.Usage
	responses := map[string]models.Response{}
	for _, batch := range batches {
		for response, fault := range model.Generate(context.Background(), batch) {
			responses[response.ID], err = response, cmp.Or(err, fault, response.Err)
		}
		usage = append(usage, model.Usage())
	}
	if err := cmp.Or(err, model.Close()); err != nil {
		return nil, usage, err
	}
	for id, response := range responses {
		// A GPU plans ahead, and so may choose a token after the one that ended an answer.
		answers[id] = answers[id][:response.OutputTokens]
		// Weighed choices are compared as logits are.
		if response.LogProbs != nil {
			answers[id][0].logits = nil
			for _, logProb := range response.LogProbs {
				answers[id][0].logits = append(answers[id][0].logits, float32(logProb))
			}
		}
	}
	return answers, usage, nil
}

// agreeing counts the tokens that two answers start with in common.
func agreeing(a, b []choice) int {
	n := 0
	for n < min(len(a), len(b)) && a[n].token == b[n].token {
		n++
	}
	return n
}
