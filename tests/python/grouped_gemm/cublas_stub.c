// Enough of cuBLAS for the loader. The test defines MAJOR and renames a symbol to leave it out.

int version_queries = 0;

int cublasGetProperty(int property, int* value) {
  ++version_queries;
  *value = property == 0 ? MAJOR : 0;
  return 0;
}

void cublasCreate_v2(void) {}
void cublasGemmEx(void) {}
void cublasGetStatusString(void) {}
void cublasSetMathMode(void) {}
void cublasSetStream_v2(void) {}
void cublasSetWorkspace_v2(void) {}
