package main

import (
	"fmt"
	"time"

	"framewise/internal/testmodel"
	"framewise/media"
	"framewise/models"
	"framewise/models/local"
)

type towerTimes struct {
	First float64 `json:"first_video_seconds"` // includes cuDNN's planning, which each new shape repeats
	Later float64 `json:"seconds_a_video"`
}

type towerForms struct {
	Default towerTimes `json:"default"`
	CuDNN   towerTimes `json:"cudnn"`
	Logits  distance   `json:"logits"`
}

// compareTowers times both forms of the tower's attention on the frames of the short workload.
func compareTowers(dir string, small bool) (forms towerForms, err error) {
	videos, frames := 5, 32
	if small {
		videos, frames = 2, 2
	}
	var batches [][]models.Request
	for v := range videos {
		clip, picture := &media.Clip{}, testmodel.Picture(fmt.Sprint(v), media.Size{Width: 1152, Height: 640})
		for range frames {
			// The engine tells pictures apart by their addresses.
			clip.Frames = append(clip.Frames, media.Frame{Picture: &media.Picture{Size: picture.Size, RGB: picture.RGB}})
		}
		var requests []models.Request
		for q := range 8 {
			id := fmt.Sprint(v, "-", q)
			requests = append(requests, models.Request{ID: id, Parts: []models.Part{{Clip: clip}, {Text: letters(id, 60)}}, Generation: models.Generation{MaxTokens: 2}})
		}
		batches = append(batches, requests)
	}
	run := func(tuning local.Tuning, times *towerTimes) (map[string][]choice, error) {
		answers, usage, err := answer(models.Options{Dir: dir, Device: "cuda:0"}, tuning, batches...)
		if err == nil {
			first, all := usage[0].Vision, usage[videos-1].Vision
			*times = towerTimes{first.Seconds(), ((all - first) / time.Duration(videos-1)).Seconds()}
		}
		return answers, err
	}
	want, err := run(local.Tuning{}, &forms.Default)
	if err != nil {
		return forms, err
	}
	got, err := run(local.Tuning{CuDNNTower: true}, &forms.CuDNN)
	if err != nil {
		return forms, fmt.Errorf("with cuDNN: %w", err)
	}
	forms.Logits = measure(got, want)
	return forms, nil
}
