// Soak answers questions on many tiny videos, a tenth of them damaged, with the real program: once
// undisturbed, to watch its memory, threads and open files, and once under random kills.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"framewise/internal/testenv"
	"framewise/internal/testmodel"
)

// A finding is the outcome of one check.
type finding struct {
	name, detail string
	passed       bool
}

type soak struct {
	dir, program string
	random       *rand.Rand
	healthy      map[string]string // question id to video
	damaged      map[string]string
}

func main() {
	log.SetFlags(0)
	program := flag.String("program", testenv.Root("bin", "framewise"), "the program to test")
	videos := flag.Int("videos", 1000, "how many videos")
	kills := flag.Int("kills", 12, "how many kills")
	seed := flag.Uint64("seed", 1, "seeds the damage and the kills")
	prove := flag.Bool("prove", false, "plant a fault for each check, and pass only if all of them fail")
	flag.Parse()
	dir, err := os.MkdirTemp("", "framewise-soak-")
	if err != nil {
		log.Fatal(err)
	}
	s := &soak{dir: dir, program: *program, random: rand.New(rand.NewPCG(*seed, 0))}
	if err := errors.Join(s.writeCorpus(*videos), testmodel.Write(filepath.Join(dir, "model"), "smolvlm")); err != nil {
		log.Fatal(err)
	}
	var findings []finding
	if *prove {
		findings, err = s.withFaults()
	} else {
		findings, err = s.withKills(*kills)
	}
	for _, f := range findings {
		fmt.Printf("%-5s %-44s %s\n", map[bool]string{true: "ok", false: "FAIL"}[f.passed], f.name, f.detail)
	}
	if err == nil && slices.ContainsFunc(findings, func(f finding) bool { return f.passed == *prove }) {
		err = errors.New(map[bool]string{true: "a check missed its planted fault", false: "a check failed"}[*prove])
	}
	if err != nil {
		log.Fatalf("%v; the files are in %s", err, dir)
	}
	if *prove {
		fmt.Println("Every check noticed its planted fault.")
	}
	_ = os.RemoveAll(dir)
}

func (s *soak) withKills(kills int) ([]finding, error) {
	calm, err := s.live("calm", nil, nil)
	if err != nil {
		return nil, err
	}
	findings := slices.Concat(calm.flatness(), s.accounts("undisturbed", []*life{calm}))
	var lives []*life
	for _, k := range append(s.planKills(kills), nil) {
		l, err := s.live("killed", k, nil)
		if err != nil {
			return findings, err
		}
		lives = append(lives, l)
	}
	return append(findings, s.accounts(fmt.Sprint(kills, " kills"), lives)...), nil
}
