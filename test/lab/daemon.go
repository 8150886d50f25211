package lab

import (
	"os"
	"os/exec"
	"syscall"
)

// daemon is a program that runs beside the cluster until its space closes.
type daemon struct {
	command *exec.Cmd
	log     string
}

func (s *Space) startDaemon(name, program string, args ...string) (*daemon, error) {
	d := &daemon{command: exec.Command(program, args...), log: s.path(name + ".log")}
	log, err := os.Create(d.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	d.command.Stdout, d.command.Stderr = log, log
	if err := d.command.Start(); err != nil {
		return nil, err
	}
	s.daemons = append(s.daemons, d)
	return d, nil
}

func (d *daemon) stop() {
	// Both fail only for a daemon that has ended, or to report the signal.
	_ = d.command.Process.Signal(syscall.SIGTERM)
	_ = d.command.Wait()
}

// StartProgram runs a program beside the cluster until the space closes. Dump shows its log.
func (s *Space) StartProgram(name string, command ...string) error {
	_, err := s.startDaemon(name, command[0], command[1:]...)
	return err
}
