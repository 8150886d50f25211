package healthchecker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"

	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/evaluator"
)

// answerTimeout allows for a checker that gets little processor time on a busy node.
const answerTimeout = 20 * time.Second

// stateDir outlives the checker's process, but not its pod.
type stateDir string

func (d stateDir) memoryFile() string  { return filepath.Join(string(d), "memory.json") }
func (d stateDir) readySocket() string { return filepath.Join(string(d), "ready") }

// recall returns nil if nothing was remembered.
func (d stateDir) recall() (*evaluator.Memory, error) {
	text, err := os.ReadFile(d.memoryFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	memory := &evaluator.Memory{}
	if err := json.Unmarshal(text, memory); err != nil {
		return nil, fmt.Errorf("reading %s: %w", d.memoryFile(), err)
	}
	return memory, nil
}

// remember stores each memory that differs from the last, until the channel closes. It runs on its own, so that a slow
// disk delays no answer.
func (d stateDir) remember(ctx context.Context, memories <-chan evaluator.Memory) {
	var stored []byte
	for memory := range memories {
		text, err := json.Marshal(memory)
		if err == nil && !bytes.Equal(text, stored) {
			stored = text
			if err = os.WriteFile(d.memoryFile()+".new", text, 0o600); err == nil {
				err = os.Rename(d.memoryFile()+".new", d.memoryFile())
			}
		}
		if err != nil {
			// An outdated verdict would be worse than none.
			_ = os.Remove(d.memoryFile())
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot store the verdict; a restart will have to wait for the API server")
		}
	}
}

// announceReady listens on a socket until ctx ends. Unlike a file, that says nothing once its process has died.
func (d stateDir) announceReady(ctx context.Context, awaitLoop func()) error {
	if err := os.Remove(d.readySocket()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", d.readySocket())
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for ctx.Err() == nil {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			awaitLoop()
			_ = conn.Close()
		}
	}()
	return nil
}

func (d stateDir) checkReady(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", d.readySocket())
	if err != nil {
		return fmt.Errorf("the checker does not yet know its verdict or hold its ports; see its IngressNode and its log: %w", err)
	}
	defer func() { _ = conn.Close() }()
	// The kernel accepts for a process that is frozen. Only one that runs hangs up.
	if err := conn.SetDeadline(time.Now().Add(answerTimeout)); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, conn); err != nil {
		return fmt.Errorf("the checker hangs: %w", err)
	}
	return nil
}
