package main

import "errors"

type transcribeCmd struct{}

func (*transcribeCmd) Run(*app) error { return errors.ErrUnsupported }
