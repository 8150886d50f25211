package integration

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const (
	repository = "../.."
	// fragmentMark opens an example that gives only some fields of a set.
	fragmentMark = "# In an IngressDaemonSet\n"
)

var (
	fencedBlock   = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	documentBreak = regexp.MustCompile(`(?m)^---$`)
	apiVersion    = regexp.MustCompile(`(?m)^ *apiVersion:`)
	codeSpan      = regexp.MustCompile("`[^`\n]*`")
	linkTarget    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingLine   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor   = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func TestTheAPIServerAcceptsEveryExample(t *testing.T) {
	s := parallel(t, 0)
	for _, files := range [][]string{filesUnder(t, "config/samples", ".yaml"), filesUnder(t, "examples/flux", ".yaml"), manualPages(t)} {
		sets := 0
		for _, file := range files {
			for _, document := range yamlDocuments(t, file) {
				if example := parseExample(s, file, document); example != nil {
					assertAccepted(s, file, example)
					if example.GroupVersionKind() == v1alpha1.SetKind {
						sets++
					}
				}
			}
		}
		assert.NotZero(t, sets, "no set was found in %v", files)
	}
}

// parseExample returns nil for YAML that is no manifest, or that belongs to another project's API.
func parseExample(s *scenario, file, document string) *unstructured.Unstructured {
	fragment := strings.HasPrefix(document, fragmentMark)
	if !fragment && !apiVersion.MatchString(document) {
		return nil
	}
	example := &unstructured.Unstructured{}
	require.NoError(s.t, yaml.UnmarshalStrict([]byte(document), &example.Object), file)
	if fragment {
		spec, err := yaml.Marshal(example.Object["spec"])
		require.NoError(s.t, err, file)
		return s.manifest("edge", string(spec))
	}
	kind := example.GroupVersionKind()
	if kind.Kind != v1alpha1.SetKind.Kind && (example.GetName() == "" || !cluster.Scheme().IsGroupRegistered(kind.Group)) {
		return nil
	}
	return example
}

func assertAccepted(s *scenario, file string, example *unstructured.Unstructured) {
	objects := []*unstructured.Unstructured{example}
	// The CRD knows a pod's fields, but not the rules for their values.
	if template, found, _ := unstructured.NestedMap(example.Object, "spec", "template"); found && example.GroupVersionKind() == v1alpha1.SetKind {
		objects = append(objects, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "PodTemplate", "metadata": map[string]any{"name": example.GetName()}, "template": template,
		}})
	}
	for _, object := range objects {
		object.SetNamespace(s.namespace)
		err := cluster.Create(s.ctx, object, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
		assert.NoError(s.t, client.IgnoreAlreadyExists(err), "%s: %s %s", file, object.GetKind(), object.GetName())
	}
}

func TestTheRunbookCoversEveryReasonAndGate(t *testing.T) {
	entries := pageAnchors(t, filepath.Join(repository, "docs/runbook.md"))
	for file, prefix := range map[string]string{"reasons.go": "Reason", "ledger.go": "Gate"} {
		values := stringConstants(t, filepath.Join(repository, "api/v1alpha1", file), prefix)
		assert.NotEmpty(t, values, "%s has no %s constant", file, prefix)
		for _, value := range values {
			assert.True(t, entries[strings.ToLower(value)], "docs/runbook.md has no heading for the %s %s", prefix, value)
		}
	}
}

func TestEveryRelativeLinkResolves(t *testing.T) {
	for _, page := range manualPages(t) {
		for _, link := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(pageProse(t, page), ""), -1) {
			if strings.Contains(link[1], ":") {
				continue
			}
			path, anchor, _ := strings.Cut(link[1], "#")
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			_, err := os.Stat(target)
			if assert.NoError(t, err, "%s links to %s", page, link[1]) && anchor != "" && filepath.Ext(target) == ".md" {
				assert.True(t, pageAnchors(t, target)[anchor], "%s links to %s, and there is no such heading", page, link[1])
			}
		}
	}
}

func manualPages(t *testing.T) []string {
	top, err := filepath.Glob(filepath.Join(repository, "*.md"))
	require.NoError(t, err)
	return append(top, filesUnder(t, "docs", ".md")...)
}

func filesUnder(t *testing.T, directory, extension string) []string {
	var files []string
	require.NoError(t, filepath.WalkDir(filepath.Join(repository, directory), func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == extension {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func fileText(t *testing.T, file string) string {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(data)
}

// yamlDocuments returns those of a YAML file, or of a page's yaml blocks.
func yamlDocuments(t *testing.T, file string) []string {
	if filepath.Ext(file) == ".yaml" {
		return documentBreak.Split(fileText(t, file), -1)
	}
	var documents []string
	for _, block := range fencedBlock.FindAllStringSubmatch(fileText(t, file), -1) {
		if block[1] == "yaml" {
			documents = append(documents, documentBreak.Split(block[2], -1)...)
		}
	}
	return documents
}

func pageProse(t *testing.T, page string) string {
	return fencedBlock.ReplaceAllString(fileText(t, page), "")
}

// pageAnchors returns the anchors that GitHub gives a page's headings.
func pageAnchors(t *testing.T, page string) map[string]bool {
	anchors := map[string]bool{}
	for _, heading := range headingLine.FindAllStringSubmatch(pageProse(t, page), -1) {
		anchors[strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")] = true
	}
	return anchors
}

// stringConstants returns the values of a Go file's constants whose names have a prefix.
func stringConstants(t *testing.T, file, prefix string) []string {
	source, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.SkipObjectResolution)
	require.NoError(t, err)
	var values []string
	for node := range ast.Preorder(source) {
		if constant, ok := node.(*ast.ValueSpec); ok && strings.HasPrefix(constant.Names[0].Name, prefix) {
			literal, ok := constant.Values[0].(*ast.BasicLit)
			require.True(t, ok, "%s is not a literal", constant.Names[0])
			value, err := strconv.Unquote(literal.Value)
			require.NoError(t, err)
			values = append(values, value)
		}
	}
	return values
}
