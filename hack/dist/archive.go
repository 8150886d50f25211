package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"strings"
	"time"
)

// epoch dates every entry, so that equal files give equal archives. A zip file can hold nothing earlier than 1980.
var epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

func mode(name string) fs.FileMode {
	if strings.TrimSuffix(name, ".exe") == plugin || name == completer {
		return 0o755
	}
	return 0o644
}

func tarball(contents files) ([]byte, error) {
	var buffer bytes.Buffer
	compressor := gzip.NewWriter(&buffer)
	writer := tar.NewWriter(compressor)
	for _, name := range contents.names() {
		if err := writer.WriteHeader(&tar.Header{Name: name, Mode: int64(mode(name)), Size: int64(len(contents[name])), ModTime: epoch}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(contents[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(writer.Close(), compressor.Close())
	return buffer.Bytes(), err
}

func zipped(contents files) ([]byte, error) {
	var buffer bytes.Buffer
	writer := zip.NewWriter(&buffer)
	for _, name := range contents.names() {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: epoch}
		header.SetMode(mode(name))
		entry, err := writer.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(contents[name]); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return buffer.Bytes(), err
}
