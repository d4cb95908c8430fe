package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A kill is a signal for the run or its decoding process.
type kill struct {
	worker  bool
	signal  syscall.Signal
	answers int           // it waits until the folder has so many,
	after   time.Duration // and until the run is so old
}

// planKills spreads the kills over the first nine tenths of the answers.
func (s *soak) planKills(count int) (kills []*kill) {
	for i := range count {
		k := &kill{signal: syscall.SIGKILL, answers: (i*len(s.healthy) + s.random.IntN(len(s.healthy))) * 9 / 10 / count}
		switch i % 4 {
		case 0: // while it checks the videos or loads the model
			k.answers, k.after = 0, time.Duration(s.random.IntN(1500))*time.Millisecond
		case 1:
			k.signal = syscall.SIGTERM
		case 2:
			k.worker = true
		}
		kills = append(kills, k)
	}
	return kills
}

// A life is one start of the program.
type life struct {
	status            int
	result            []byte // its standard output
	records, failures []byte // as it left them
	orphans           int    // decoding processes that outlived it
	run, worker       []usage
}

// answersAfterLoss is how many answers show that a run has got over the loss of its decoding process.
const answersAfterLoss = 60

// live starts the program and follows it to its end.
func (s *soak) live(out string, k *kill, environment []string) (*life, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute+time.Duration(len(s.healthy))*time.Second/2)
	defer cancel()
	out = filepath.Join(s.dir, out)
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, s.program, "run", filepath.Join(s.dir, "questions.jsonl"), "--model", filepath.Join(s.dir, "model"),
		"--out", out, "--device", "cpu", "--frames", "2", "--max-tokens", "4", "--json")
	// With more processors, Go takes longer to reach its full number of threads.
	command.Env, command.Stdout, command.Stderr = slices.Concat(os.Environ(), environment, []string{"GOMAXPROCS=2"}), &stdout, &stderr
	if err := command.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()

	l, started, worker := new(life), time.Now(), 0
	for ticks := time.Tick(40 * time.Millisecond); len(ended) == 0; <-ticks {
		l.records, _ = os.ReadFile(filepath.Join(out, "records.jsonl")) // it may not exist yet
		answers := bytes.Count(l.records, []byte("\n"))
		if !isWorker(worker) {
			worker = workerOf(command.Process.Pid)
		}
		share := float64(answers) / float64(len(s.healthy))
		l.run, l.worker = appendUsage(l.run, command.Process.Pid, share), appendUsage(l.worker, worker, share)
		switch {
		case k == nil || answers < k.answers || time.Since(started) < k.after:
		case !k.worker:
			_ = command.Process.Signal(k.signal)
			k = nil
		case worker != 0:
			_ = syscall.Kill(worker, k.signal)
			k = &kill{signal: syscall.SIGKILL, answers: answers + answersAfterLoss}
		}
	}
	l.status, l.result = command.ProcessState.ExitCode(), stdout.Bytes()
	if ctx.Err() != nil || l.status == 1 || l.status == 2 {
		return nil, fmt.Errorf("the run hung or stopped: %w\n%s", <-ended, &stderr)
	}
	l.records, _ = os.ReadFile(filepath.Join(out, "records.jsonl"))
	l.failures, _ = os.ReadFile(filepath.Join(out, "failures.jsonl"))
	l.awaitEnd(worker)
	return l, nil
}

func (l *life) awaitEnd(worker int) {
	for deadline := time.Now().Add(3 * time.Second); isWorker(worker); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.orphans++
			return
		}
	}
}

// isWorker is false for a process that has ended, even if nothing has reaped it.
func isWorker(pid int) bool {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return bytes.Contains(line, []byte("decode-worker"))
}

// workerOf returns a run's decoding process, or 0.
func workerOf(parent int) int {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		var pid int
		if _, err := fmt.Sscanf(process, "/proc/%d", &pid); err == nil && isWorker(pid) && statusOf(pid)["PPid"] == parent {
			return pid
		}
	}
	return 0
}

// statusOf returns the numbers that the kernel gives for a process.
func statusOf(pid int) map[string]int {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	status := map[string]int{}
	for line := range strings.Lines(string(text)) {
		var number int
		name, value, _ := strings.Cut(line, ":")
		if _, err := fmt.Sscan(value, &number); err == nil {
			status[name] = number
		}
	}
	return status
}
