package main

import "errors"

type reportCmd struct{}

func (*reportCmd) Run(*app) error { return errors.ErrUnsupported }
