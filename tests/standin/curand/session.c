typedef int standin_curand;
