typedef int standin_cufft;
