package main

import "errors"

type ablateCmd struct{}

func (*ablateCmd) Run(*app) error { return errors.ErrUnsupported }
