package plugin

import (
	"errors"
	"fmt"
	"io"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/screen"
)

// format is the value of --output. Empty means text.
type format string

const (
	formatJSON format = "json"
	formatYAML format = "yaml"
)

func (f *format) String() string { return string(*f) }

func (*format) Type() string { return "format" }

func (f *format) Set(value string) error {
	if *f = format(value); *f != formatJSON && *f != formatYAML {
		return errors.New("use json or yaml")
	}
	return nil
}

// printer writes to the user's terminal, in the format that was asked for.
type printer struct {
	genericiooptions.IOStreams
	output format
	// context, if set, is one of several clusters. Each document then says which it is about.
	context string
}

// encode writes one document of a stream. Anything but JSON is YAML.
func (out *printer) encode(value any, first bool) error {
	encode := screen.JSON
	if out.output != formatJSON {
		encode = screen.YAML
	}
	if out.context != "" {
		value, first = map[string]any{"context": out.context, "report": value}, false
	}
	data, err := encode(value)
	if err != nil {
		return err
	}
	if !first && out.output != formatJSON {
		data = append([]byte("---\n"), data...)
	}
	_, err = out.Out.Write(data)
	return err
}

// show prints a value in the format that was asked for, or else as draw has it.
func (out *printer) show(value any, draw func(*screen.Page)) error {
	if out.output != "" {
		return out.encode(value, true)
	}
	page := screen.NewPage(out.Out)
	draw(page)
	_, err := io.WriteString(out.Out, page.String())
	return err
}

// showChanged prints what was done to a set, or the set itself.
func (out *printer) showChanged(set *v1alpha1.IngressDaemonSet, what string) error {
	set.SetGroupVersionKind(v1alpha1.SetKind)
	set.ManagedFields = nil
	return out.show(set, func(page *screen.Page) { page.Say(screen.Normal, "%s %s", set.Name, what) })
}

// remark goes to standard error, so that it never mixes with a document.
func (out *printer) remark(label, format string, args ...any) {
	page := screen.NewPage(out.ErrOut)
	page.Item(screen.Normal, label, fmt.Sprintf(format, args...))
	fmt.Fprint(out.ErrOut, page)
}

// HandleWarningHeader shows the API server's warnings, which may quote anyone's text.
func (out *printer) HandleWarningHeader(_ int, _, text string) { out.remark("Warning: ", "%s", text) }
