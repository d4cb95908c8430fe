package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"framewise/infer/ort"
)

// ChooseDevices turns auto, cpu, cuda or cuda:0,1 into ordinals. Without a list, it takes every GPU.
func ChooseDevices(choice string) ([]int, error) {
	if choice == "cpu" {
		return []int{ort.CPU}, nil
	}
	kind, list, listed := strings.Cut(choice, ":")
	if kind != "cuda" && choice != "auto" {
		return nil, fmt.Errorf("--device is auto, cpu, cuda or a list such as cuda:0,1, not %q", choice)
	}
	count, err := ort.GPUs()
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; or pass --device cpu", err)
	case count == 0 && choice == "auto":
		return []int{ort.CPU}, nil
	case count == 0:
		return nil, fmt.Errorf("--device %s: this machine shows no NVIDIA GPU", choice)
	}
	var ordinals []int
	if !listed {
		for i := range count {
			ordinals = append(ordinals, i)
		}
		return ordinals, nil
	}
	for field := range strings.SplitSeq(list, ",") {
		i, err := strconv.Atoi(field)
		if err != nil || i < 0 || i >= count || slices.Contains(ordinals, i) {
			return nil, fmt.Errorf("--device %s: name each GPU once, from 0 to %d", choice, count-1)
		}
		ordinals = append(ordinals, i)
	}
	return ordinals, nil
}

// Device is a processor that a model would be loaded on.
type Device struct {
	Name  string
	GPU   bool
	Bytes int // a GPU's free memory, or all the machine's
}

// Devices opens and closes those that Open would use.
func Devices(ctx context.Context, choice string) (devices []Device, err error) {
	ordinals, err := ChooseDevices(cmp.Or(choice, "auto"))
	if err != nil {
		return nil, err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for _, ordinal := range ordinals {
		d, err := ort.Open(ctx, ordinal)
		if err != nil {
			return nil, err
		}
		devices = append(devices, Device{d.Name, d.IsGPU(), d.Available()})
		if err := errors.Join(d.Err(), d.Close()); err != nil {
			return nil, err
		}
	}
	return devices, nil
}
