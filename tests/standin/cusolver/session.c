typedef int standin_cusolver;
